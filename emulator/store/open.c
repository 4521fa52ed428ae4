/*
 * Creates, checks and closes a store. A new one is built under another name and moved into place, so an empty
 * or partial file was not made by Railyard and is refused.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "emulator/store/database.h"

enum {
    SMALLEST_PAGE_BYTES = 512,
    BUSY_PATIENCE_MS = 200, /* for someone's sqlite3 shell; the whole loop waits meanwhile */
};

#define SCHEMA_QUERY                                                                                         \
    "SELECT group_concat(sql) FROM (SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY "   \
    "name)"

static bool explain(sqlite3 *database, struct error *error)
{
    int code = sqlite3_errcode(database) & UINT8_MAX;
    if (code == SQLITE_NOTADB)
        return error_set(error, ERROR_INPUT, "it is damaged, or not a Railyard store");
    if (code == SQLITE_CORRUPT || code == SQLITE_ERROR)
        return error_set(error, ERROR_INPUT, "it is damaged (%s)", sqlite3_errmsg(database));
    return error_set(error, code == SQLITE_BUSY ? ERROR_INPUT : ERROR_MACHINE, "%s",
                     sqlite3_errmsg(database));
}

static bool execute(sqlite3 *database, const char *sql, struct error *error)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK || explain(database, error);
}

static bool connect_to(const char *path, sqlite3 **database, struct error *error)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
    if (sqlite3_open_v2(path, database, flags, NULL) != SQLITE_OK)
        return explain(*database, error);
    sqlite3_busy_timeout(*database, BUSY_PATIENCE_MS);
    return true;
}

static bool write_schema(sqlite3 *database, struct error *error)
{
    char marks[128];
    (void)snprintf(marks, sizeof marks, "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d",
                   STORE_APPLICATION_ID, STORE_SCHEMA_VERSION);
    bool ok = execute(database, marks, error);
    for (const char *const *statement = store_schema; ok && *statement; statement++)
        ok = execute(database, *statement, error);
    return ok && execute(database, "COMMIT", error);
}

static void remove_with_suffix(const char *path, const char *suffix)
{
    char name[PATH_MAX];
    host_path(name, "%s%s", path, suffix);
    (void)unlink(name);
}

/* SQLite gives its other files the mode of this one, which holds the key that signs tokens. */
static bool create(const char *path, struct error *error)
{
    char draft[PATH_MAX];
    host_path(draft, "%s" STORE_DRAFT_SUFFIX, path);
    remove_with_suffix(path, STORE_LOG_SUFFIX);
    int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (file < 0)
        return error_set(error, ERROR_MACHINE, "%s", strerror(errno));
    close(file);
    sqlite3 *database;
    bool ok = connect_to(draft, &database, error) &&
              execute(database, "PRAGMA journal_mode = MEMORY", error) && write_schema(database, error);
    sqlite3_close(database);
    if (ok && rename(draft, path) != 0)
        ok = error_set(error, ERROR_MACHINE, "%s", strerror(errno));
    (void)unlink(draft);
    return ok;
}

/* Appends the first column of the first row, if there is one. */
static bool query_text(sqlite3 *database, const char *sql, struct text *answer, struct error *error)
{
    sqlite3_stmt *statement;
    int result = sqlite3_prepare_v2(database, sql, -1, &statement, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_step(statement);
    if (result == SQLITE_ROW && sqlite3_column_text(statement, 0))
        text_print(answer, "%s", (const char *)sqlite3_column_text(statement, 0));
    bool ok = result == SQLITE_ROW || result == SQLITE_DONE || explain(database, error);
    sqlite3_finalize(statement);
    return ok && (!answer->failed || error_out_of_memory(error));
}

static bool ask_number(sqlite3 *database, const char *sql, int64_t *number, struct error *error)
{
    struct text answer = {0};
    bool ok = query_text(database, sql, &answer, error);
    *number = strtoll(text_string(&answer), NULL, 10);
    text_free(&answer);
    return ok;
}

static bool expect(sqlite3 *database, const char *sql, const char *wanted, const char *damage,
                   struct error *error)
{
    struct text answer = {0};
    bool ok = query_text(database, sql, &answer, error) &&
              (strcmp(text_string(&answer), wanted) == 0 ||
               error_set(error, ERROR_INPUT, "it is damaged (%s)", damage));
    text_free(&answer);
    return ok;
}

static bool check_marks(sqlite3 *database, struct error *error)
{
    int64_t application;
    int64_t version;
    if (!ask_number(database, "PRAGMA application_id", &application, error) ||
        !ask_number(database, "PRAGMA user_version", &version, error))
        return false;
    if (application != STORE_APPLICATION_ID)
        return error_set(error, ERROR_INPUT, "it is a database, but not a Railyard store");
    if (version != STORE_SCHEMA_VERSION)
        return error_set(error, ERROR_INPUT, "%s: its schema version is %jd, and this one reads %d",
                         version > STORE_SCHEMA_VERSION ? "a newer Railyard wrote it" : "it is damaged",
                         (intmax_t)version, STORE_SCHEMA_VERSION);
    return true;
}

static bool check_tables(sqlite3 *database, struct error *error)
{
    sqlite3 *model;
    struct text schema = {0};
    bool ok = connect_to(":memory:", &model, error) && write_schema(model, error) &&
              query_text(model, SCHEMA_QUERY, &schema, error) &&
              expect(database, SCHEMA_QUERY, text_string(&schema), "its tables have been changed", error);
    sqlite3_close(model);
    text_free(&schema);
    return ok &&
           expect(database, "PRAGMA integrity_check(1)", "ok", "it fails SQLite's integrity check", error) &&
           expect(database, "PRAGMA foreign_key_check", "", "it refers to resources that are gone", error);
}

/*
 * SQLite would take a very short file for a new database, and fill a short page with zeros. After a crash the
 * log makes up for a page that a checkpoint left short, and closing must not fold it into a refused file.
 */
static bool open_file(const char *path, sqlite3 **database, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0 && errno == ENOENT && !create(path, error))
        return false;
    if (stat(path, &status) != 0 || access(path, R_OK | W_OK) != 0)
        return error_set(error, ERROR_INPUT, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size < SMALLEST_PAGE_BYTES)
        return error_set(error, ERROR_INPUT, "it is %s, or not a Railyard store",
                         status.st_size == 0 ? "empty, and so damaged" : "damaged");
    char log[PATH_MAX];
    host_path(log, "%s" STORE_LOG_SUFFIX, path);
    bool has_log = access(log, F_OK) == 0;
    if (!connect_to(path, database, error))
        return false;
    sqlite3_db_config(*database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log, NULL);
    int64_t page_bytes;
    if (!check_marks(*database, error) || !ask_number(*database, "PRAGMA page_size", &page_bytes, error))
        return false;
    if (!has_log && status.st_size % page_bytes != 0)
        return error_set(error, ERROR_INPUT, "it is damaged (it ends in the middle of a page)");
    if (!check_tables(*database, error))
        return false;
    sqlite3_db_config(*database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return execute(*database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", error);
}

struct store *store_open(const char *path, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    bool ok = path ? open_file(path, &store->database, error)
                   : connect_to(":memory:", &store->database, error) && write_schema(store->database, error);
    if (ok &&
        execute(store->database,
                "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536", error))
        return store;
    error_format_prefix(error, "cannot use the store %s: ", path ? path : "in memory");
    store_close(store);
    return NULL;
}

void store_shed_cache(struct store *store)
{
    sqlite3_db_release_memory(store->database);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (sqlite3_stmt *statement; store->database && (statement = sqlite3_next_stmt(store->database, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(store->database);
    database_recall(store, NULL);
    free(store->hooks);
    free(store);
}
