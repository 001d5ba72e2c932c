/* A stream is a row of blocks. A stored block holds plain bytes. The others hold Huffman codes,
 * each of which stands for a byte, for the block's end, or for a copy of earlier output. */
#include "io/inflate.h"

#include "core/integer.h"
#include "io/file.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW = 32768, LONGEST_CODE = 15, END_OF_BLOCK = 256 };
enum { LITERAL_CODES = 288, DISTANCE_CODES = 32, LENGTH_CODES = 19 };
enum { STORED_BLOCK, FIXED_BLOCK, DYNAMIC_BLOCK };

/* By the next `width` bits of the stream: 16 * symbol + the length of its code, or 0 for no code.
 */
struct code {
    int width;
    uint16_t table[1 << LONGEST_CODE];
};

struct inflater {
    int descriptor;
    struct deflated unread;
    unsigned char input[16384];
    int64_t input_at, input_end;
    uint32_t bits; /* the next is the lowest */
    int bit_count;
    bool is_damaged;

    bool is_in_codes, is_last_block;
    uint32_t stored_left, copy_left, distance;
    struct code literals, distances;

    unsigned char window[WINDOW];
    int64_t produced;
    uint32_t crc, crc_table[256];
};

static bool has_input(struct inflater *in)
{
    if (in->input_at == in->input_end) {
        const int64_t bytes = min64(in->unread.bytes, sizeof in->input);
        if (bytes == 0 || !file_read_at(in->descriptor, in->input, bytes, in->unread.start))
            return false;
        in->unread.start += bytes;
        in->unread.bytes -= bytes;
        in->input_at = 0;
        in->input_end = bytes;
    }
    return true;
}

/* Up to 16 bits. Past the end they are zeros. */
static uint32_t peek_bits(struct inflater *in, int count)
{
    for (; in->bit_count < count && has_input(in); in->bit_count += 8)
        in->bits |= (uint32_t)in->input[in->input_at++] << in->bit_count;
    return in->bits & ((1U << count) - 1);
}

static uint32_t take_bits(struct inflater *in, int count)
{
    const uint32_t bits = peek_bits(in, count);
    in->is_damaged |= in->bit_count < count;
    in->bits >>= count;
    in->bit_count = (int)max64(in->bit_count - count, 0);
    return bits;
}

static int take_symbol(struct inflater *in, const struct code *code)
{
    const int entry = code->table[peek_bits(in, code->width)];
    in->is_damaged |= entry == 0;
    take_bits(in, entry % 16);
    return entry / 16;
}

/* Codes count upwards, by length and then by symbol, and are sent with their highest bit first. */
static void make_code(struct inflater *in, struct code *code, const uint8_t *lengths, int count)
{
    code->width = 0;
    for (int symbol = 0; symbol < count; symbol++)
        code->width = (int)max64(code->width, lengths[symbol]);
    memset(code->table, 0, sizeof code->table[0] << code->width);
    for (int length = 1, next = 0; length <= code->width; length++, next *= 2)
        for (int symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            in->is_damaged |= next >= 1 << length;
            int reversed = 0;
            for (int bit = 0; bit < length; bit++)
                reversed = 2 * reversed + (next >> bit & 1);
            for (int at = reversed; at < 1 << code->width; at += 1 << length)
                code->table[at] = (uint16_t)(16 * symbol + length);
            next++;
        }
}

static void make_fixed_codes(struct inflater *in)
{
    uint8_t lengths[LITERAL_CODES];
    memset(lengths, 8, LITERAL_CODES);
    memset(lengths + 144, 9, 256 - 144);
    memset(lengths + 256, 7, 280 - 256);
    make_code(in, &in->literals, lengths, LITERAL_CODES);
    memset(lengths, 5, DISTANCE_CODES);
    make_code(in, &in->distances, lengths, DISTANCE_CODES);
}

/* The lengths of the two codes come in a third. Its symbols from 16 on stand for runs: of the last
 * length, of a few zeros, and of many zeros. */
static void take_dynamic_codes(struct inflater *in)
{
    static const uint8_t ORDER[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                11, 4,  12, 3, 13, 2, 14, 1, 15};
    static const struct {
        int shortest, extra_bits;
    } RUNS[] = {{3, 2}, {3, 3}, {11, 7}};

    const int literals = 257 + (int)take_bits(in, 5);
    const int total = literals + 1 + (int)take_bits(in, 5);
    const int sent = 4 + (int)take_bits(in, 4);
    uint8_t lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
    for (int i = 0; i < sent; i++)
        lengths[ORDER[i]] = (uint8_t)take_bits(in, 3);
    make_code(in, &in->literals, lengths, LENGTH_CODES);

    for (int at = 0; at < total && !in->is_damaged;) {
        const int symbol = take_symbol(in, &in->literals);
        if (symbol < 16) {
            lengths[at++] = (uint8_t)symbol;
            continue;
        }
        const int run =
            RUNS[symbol - 16].shortest + (int)take_bits(in, RUNS[symbol - 16].extra_bits);
        in->is_damaged |= at + run > total || (symbol == 16 && at == 0);
        if (!in->is_damaged)
            memset(lengths + at, symbol == 16 ? lengths[at - 1] : 0, (size_t)run);
        at += run;
    }
    make_code(in, &in->literals, lengths, literals);
    make_code(in, &in->distances, lengths + literals, total - literals);
}

static void start_block(struct inflater *in)
{
    in->is_damaged |= in->is_last_block;
    in->is_last_block = take_bits(in, 1);
    const uint32_t type = take_bits(in, 2);
    in->is_in_codes = type != STORED_BLOCK;
    if (type == STORED_BLOCK) {
        take_bits(in, in->bit_count % 8);
        in->stored_left = take_bits(in, 16);
        in->is_damaged |= take_bits(in, 16) != (in->stored_left ^ 0xffff);
    } else if (type == FIXED_BLOCK) {
        make_fixed_codes(in);
    } else if (type == DYNAMIC_BLOCK) {
        take_dynamic_codes(in);
    } else {
        in->is_damaged = true;
    }
}

/* Lengths and distances are coded like floats: the symbol holds an exponent and the first bits of
 * the fraction, and the other bits follow it. `step` symbols share an exponent. */
static uint32_t take_number(struct inflater *in, int symbol, int step)
{
    if (symbol < step)
        return (uint32_t)symbol;
    const int extra_bits = symbol / step - 1;
    return ((uint32_t)(step + symbol % step) << extra_bits) + take_bits(in, extra_bits);
}

static void start_copy(struct inflater *in, int length_symbol)
{
    in->copy_left = length_symbol == 28 ? 258 : 3 + take_number(in, length_symbol, 4);
    in->distance = 1 + take_number(in, take_symbol(in, &in->distances), 2);
    in->is_damaged |= length_symbol > 28 || in->distance > min64(in->produced, WINDOW);
}

static unsigned char next_byte(struct inflater *in)
{
    while (!in->is_damaged) {
        if (in->copy_left > 0) {
            in->copy_left--;
            return in->window[(in->produced - in->distance) % WINDOW];
        }
        if (in->stored_left > 0) {
            in->stored_left--;
            return (unsigned char)take_bits(in, 8);
        }
        if (!in->is_in_codes) {
            start_block(in);
            continue;
        }
        const int symbol = take_symbol(in, &in->literals);
        if (symbol < END_OF_BLOCK)
            return (unsigned char)symbol;
        if (symbol == END_OF_BLOCK)
            in->is_in_codes = false;
        else
            start_copy(in, symbol - END_OF_BLOCK - 1);
    }
    return 0;
}

struct inflater *inflater_new(int descriptor, const struct deflated *deflated)
{
    struct inflater *in = calloc(1, sizeof *in);
    if (!in)
        return NULL;
    in->descriptor = descriptor;
    in->unread = *deflated;
    in->crc = UINT32_MAX;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320U : 0);
        in->crc_table[byte] = remainder;
    }
    return in;
}

bool inflater_read(struct inflater *in, char *data, int64_t bytes)
{
    for (int64_t i = 0; i < bytes && !in->is_damaged; i++) {
        const unsigned char byte = next_byte(in);
        in->window[in->produced++ % WINDOW] = byte;
        in->crc = in->crc >> 8 ^ in->crc_table[(in->crc ^ byte) & 0xff];
        if (data)
            data[i] = (char)byte;
    }
    return !in->is_damaged;
}

bool inflater_has_read_all(const struct inflater *in)
{
    return ~in->crc == in->unread.crc;
}
