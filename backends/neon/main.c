/* `refops check` with this backend linked in, for targets that cannot load a plug-in. */
#include <refops/backend.h>

int main(int argc, char **argv)
{
    return refops_main(refops_plugin_v1(), argc, argv);
}
