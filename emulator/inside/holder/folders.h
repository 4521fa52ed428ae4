/* Mounts that give a node its own entries in a folder of the host's. Like the agent's calls, they succeed or
 * exit. */
#ifndef EMULATOR_INSIDE_HOLDER_FOLDERS_H
#define EMULATOR_INSIDE_HOLDER_FOLDERS_H

#include <stdbool.h>

/* What Railyard gives a node. It lies beside the loader's list that names it, so that a container which binds
 * /etc has both. */
#define NODE_SOFTWARE "/etc/.railyard"
#define NODE_LIBRARIES NODE_SOFTWARE "/lib"
#define NODE_PYTHON NODE_SOFTWARE "/python.zip"
#define PRELOAD_LIST "/etc/ld.so.preload"

/* Set in a private view, whose folders of files are the node's own and need no opening. */
extern bool folders_are_private;

/* These two return false and set errno. */
bool mount_new(const char *type, const char *target, const char *options);
bool bind_over(const char *source, const char *target);

/* Makes `target` show `source`. An entry that cannot be shown is one that the user could not have used. */
void show_entry(const char *source, const char *target);
/* Makes room for new entries in one of the kernel's folders. Those that start with `hidden` are left out. */
void open_up(const char *folder, const char *hidden);
/* The same for a folder of files, which stay up to date when the host replaces them. */
void open_up_files(const char *folder);
/* In an opened folder: removes what stands for the host's entry, if it has one. */
void remove_entry(const char *path);
/* In an opened folder: a file of the node's own, in the place of the host's. */
void file_replace(const char *path, const char *contents);

#endif
