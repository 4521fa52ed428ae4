/* An empty library, which only lends its name to the linker. */
typedef int link_name;
