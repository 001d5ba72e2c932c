#include "cli/cli.h"

#include "case/values.h"
#include "case/words.h"
#include "cli/folders.h"
#include "explain/grid.h"
#include "io/convert.h"
#include "io/hex_file.h"
#include "io/tensor_file.h"
#include "verify/golden.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char HELP[] =
    "Usage: refops show FILE [layout=LAYOUT] [dtype=DTYPE]\n\n"
    "Prints a tensor by logical coordinates. FILE is x.npy, x.npz:NAME, x.safetensors:NAME, or\n"
    "x.bin:SHAPE for raw bytes. A file of a golden folder, .bin and .hex too, takes its shape,\n"
    "layout and dtype from case.txt.\n"
    "Any other is shown as it is stored, unless you name an image's or a filter's layout.\n\n"
    "  --at N,C,...       only this part; an entry may be a range, 2:5 or :\n"
    "  --all              long axes in full\n"
    "  --max-memory SIZE  refuse a file that needs more to convert (default 8G)\n\n"
    "Examples:\n"
    "  refops show first/dst.npy --at 0,3\n"
    "  refops show x.npy layout=nchw4c dtype=bf16\n"
    "  refops show out.bin:1x8x8x3 layout=nhwc dtype=f16 --at 0,:,0:2\n";

struct show {
    const char *file, *layout, *part;
    const struct dtype *type;
    bool all;
    int64_t max_bytes;
    struct view model; /* the tensor of a golden folder that the file stands for, or absent */
};

static refops_status take_dtype(struct show *show, const char *name, refops_error *error)
{
    struct text names = {""};
    for (refops_dtype id = REFOPS_F32; (int)id <= DTYPE_LAST; id++) {
        if (strcasecmp(dtype_of(id)->name, our_type_name(name)) == 0)
            show->type = dtype_of(id);
        text_add(&names, " %s", dtype_of(id)->name);
    }
    return show->type ? REFOPS_OK : bad_input(error, "dtype: '%s' is none of%s", name, names.text);
}

static refops_status take_words(struct show *show, int count, char **words, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (int i = 0; status == REFOPS_OK && i < count; i++) {
        const char *word = words[i];
        if (strncasecmp(word, "dtype=", 6) == 0)
            status = take_dtype(show, word + 6, error);
        else if (strncasecmp(word, "layout=", 7) == 0 ||
                 strncasecmp(word, "filter_layout=", 14) == 0)
            show->layout = strchr(word, '=') + 1;
        else if (show->file)
            status = bad_input(error, "%s: show takes one file, layout= and dtype=", word);
        else
            show->file = word;
    }
    if (status == REFOPS_OK && !show->file)
        return bad_input(error, "show needs a file; see its --help");
    return status;
}

/* For FOLDER/[got.]ROLE[.lo].EXTENSION. A case.txt that cannot be read only goes unused. */
static void find_model(struct show *show, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    name += strncmp(name, "got.", 4) == 0 ? 4 : 0;
    const enum role role = role_named(text_of("%.*s", (int)strcspn(name, "."), name).text);
    char case_path[CASE_PATH_SIZE];
    if (role == ROLE_COUNT ||
        cli_folder_path(case_path, path, GOLDEN_CASE_FILE, NULL) != REFOPS_OK ||
        access(case_path, F_OK) != 0)
        return;

    const struct case_setup setup = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    struct case_spec spec;
    struct case_data data = {0};
    refops_error error;
    if (case_read(&spec, case_path, &error) != REFOPS_OK ||
        case_plan(&data, &spec, &setup, &error) != REFOPS_OK)
        fprintf(stderr, "refops: %s is not used: %s\n", case_path, error.message);
    else if (problem_view(&data.problem, role))
        show->model = *problem_view(&data.problem, role);
    case_release(&data);
}

/* A raw or hex file without a shape, which only a golden folder can give it. */
static refops_status inspect_bare(struct show *show, struct tensor_file *file, refops_error *error)
{
    const bool is_hex = is_hex_file_name(show->file);
    if (is_hex || word_ends(show->file, ".bin"))
        find_model(show, show->file);
    if (!view_present(&show->model))
        return bad_input(error,
                         "%s: show takes x.npy, x.npz:NAME, x.safetensors:NAME, x.bin:SHAPE for "
                         "raw bytes, or a .bin or .hex tensor of a golden folder",
                         show->file);
    const struct dtype *type = show->type ? show->type : show->model.type;
    if (!is_hex)
        return tensor_file_inspect_raw(file, show->file, type, &show->model.stored, error);
    *file = (struct tensor_file){.path = show->file, .type = type, .shape = show->model.stored};
    return REFOPS_OK;
}

static refops_status inspect(struct show *show, struct source *source, struct tensor_file *file,
                             refops_error *error)
{
    /* The case parser knows every way to name a file. */
    struct case_spec spec = {.op = REFOPS_ELEMWISE};
    if (case_set(&spec, "a", show->file, NULL) != REFOPS_OK ||
        (spec.sources[KEY_A].kind != SOURCE_NPY && spec.sources[KEY_A].kind != SOURCE_RAW))
        return inspect_bare(show, file, error);
    *source = spec.sources[KEY_A];
    find_model(show, source->path);
    if (source->kind == SOURCE_NPY)
        return tensor_file_inspect_npy(file, source->path, error);
    const struct dtype *type = view_present(&show->model) ? show->model.type : dtype_of(REFOPS_F32);
    return tensor_file_inspect_raw(file, source->path, show->type ? show->type : type,
                                   &source->shape, error);
}

static refops_status make_view(const struct show *show, const struct tensor_file *file,
                               struct view *view, refops_error *error)
{
    const bool is_model =
        view_present(&show->model) && shape_equal(&file->shape, &show->model.stored);
    const bool holds_model = is_model && (convert_is_copy(file->type, show->model.type) ||
                                          dtype_is_packed(show->model.type));
    refops_tensor tensor = {.dtype = holds_model ? show->model.type->id : file->type->id,
                            .rank = file->shape.rank,
                            .layout = show->layout};
    memcpy(tensor.shape, file->shape.size, sizeof tensor.shape);
    if (show->type)
        tensor.dtype = show->type->id;
    if (!tensor.layout && is_model && show->model.layout.rank)
        return view_of_twin(view, &tensor, &show->model, error);
    if (!tensor.layout)
        return view_of_array(view, ROLE_SRC, &tensor, error);
    if (strpbrk(tensor.layout, "nN"))
        return view_of_image(view, ROLE_SRC, &tensor, error);

    struct layout layout;
    const refops_status status =
        layout_parse(tensor.layout, LAYOUT_FILTER, "layout", &layout, error);
    if (status != REFOPS_OK)
        return status;
    layout = layout_default_image(layout.spatial_rank);
    return view_of_filter(view, ROLE_FILTER, &tensor, &layout, false, error);
}

/* Points the view at the file's elements, which `buffer` holds. */
static refops_status load(const struct show *show, const struct tensor_file *file,
                          struct view *view, struct buffer *buffer, refops_error *error)
{
    const bool is_hex = is_hex_file_name(file->path);
    const int64_t bytes = view_dense_bytes(view);
    if ((is_hex || !tensor_file_can_map(file, view->type)) && bytes > show->max_bytes)
        return bad_input(error,
                         "%s: converting it takes %" PRId64 " bytes, and the limit is %" PRId64
                         "; raise it with --max-memory",
                         file->path, bytes, show->max_bytes);
    if (is_hex) {
        view->data = buffer->data = malloc((size_t)bytes + 1);
        if (!view->data)
            return no_memory(error, file->path);
        return hex_file_read(file->path, view, error);
    }
    const refops_status status = tensor_file_load(file, view->type, true, buffer, error);
    view->data = buffer->data;
    return status;
}

static refops_status show_file(struct show *show, refops_error *error)
{
    struct source source;
    struct tensor_file file;
    struct view view;
    struct slice slices[REFOPS_MAX_RANK];
    refops_status status = inspect(show, &source, &file, error);
    if (status == REFOPS_OK)
        status = make_view(show, &file, &view, error);
    if (status == REFOPS_OK)
        status = slices_parse(show->part, &view, slices, error);
    if (status != REFOPS_OK)
        return status;

    struct buffer buffer = {0};
    status = load(show, &file, &view, &buffer, error);
    if (status == REFOPS_OK) {
        printf("%s: %s, %s", file.path, view.type->name, sizes_text(&view).text);
        if (view.layout.rank)
            printf(", stored as %s %s", view.layout.name, shape_text(&view.stored).text);
        putchar('\n');
        tensor_print(stdout, &view, slices, show->all);
    }
    buffer_free(&buffer);
    return status;
}

static int run(int argc, char **argv)
{
    struct show show = {.part = "", .max_bytes = DEFAULT_MAX_BYTES};
    const struct option options[] = {
        {"--at", .text = &show.part},
        {"--all", .flag = &show.all},
        {"--max-memory", .count = &show.max_bytes},
        {0},
    };
    refops_error error;
    refops_status status = options_parse(&argc, argv, options, NULL, &error);
    if (status == REFOPS_OK)
        status = take_words(&show, argc, argv, &error);
    if (status == REFOPS_OK)
        status = show_file(&show, &error);
    return status == REFOPS_OK ? EXIT_ACCEPTED : cli_fail(&error);
}

const struct command SHOW_COMMAND = {"show", "print a tensor by logical coordinates", HELP, run};
