#include "scenarios/nccl_log/reader.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define BLANKS " \t\r|"
#define NO_FIGURE "N/A"

enum {
    LINE_BYTES = 4096,
    MOST_WORDS = 96,
    MOST_FIGURES = 40,
    PASS_FIGURES = 3, /* time, algbw and busbw */
};

struct words {
    const char *at[MOST_WORDS];
    uint32_t count;
};

struct figure {
    double value; /* NAN for N/A */
    double rounding;
    bool whole;
};

/* nccl-tests prints a row in three parts, and other output may come between them. */
struct open_row {
    uint32_t line; /* 0 when none is open */
    struct logged_row row;
    struct figure figures[MOST_FIGURES];
    uint32_t figure_count;
};

struct log_reader {
    struct logged_runs *runs;
    struct logged_header coming;           /* what a command line or NCCL said before the next run began */
    uint32_t algorithm_line, program_line; /* of those; 0 for none */
    struct open_row open;
    uint32_t line;
    bool out_of_memory;
    struct error *error;
};

static const struct {
    const char *name;
    uint32_t bytes;
} types[] = {{"int8", 1},   {"uint8", 1},  {"int32", 4}, {"uint32", 4}, {"int64", 8},
             {"uint64", 8}, {"half", 2},   {"float", 4}, {"double", 8}, {"bfloat16", 2},
             {"f8e4m3", 1}, {"f8e5m2", 1}, {"char", 1},  {"int", 4}};

static bool is_word(const struct words *words, uint32_t index, const char *word)
{
    return index < words->count && strcmp(words->at[index], word) == 0;
}

static uint32_t find_word(const struct words *words, const char *word)
{
    for (uint32_t i = 0; i < words->count; i++) {
        if (is_word(words, i, word))
            return i;
    }
    return NO_INDEX;
}

static bool read_whole(const struct words *words, uint32_t index, uint64_t *value)
{
    const char *word = index < words->count ? words->at[index] : "";

    if (!*word || word[strspn(word, DIGITS)] || strlen(word) > 15)
        return false;
    *value = strtoull(word, NULL, 10);
    return true;
}

static bool read_figure(const char *word, struct figure *figure)
{
    const char *point = strchr(word, '.');
    char *end;

    *figure = (struct figure){.value = NAN};
    if (strcmp(word, NO_FIGURE) == 0)
        return true;
    if (!isdigit((unsigned char)word[*word == '-']))
        return false;
    figure->value = strtod(word, &end);
    figure->whole = !word[strspn(word, DIGITS)];
    figure->rounding = 0.5 * pow(10, point ? -(double)strspn(point + 1, DIGITS) : 0);
    if (strchr(word, 'e'))
        figure->rounding *= fabs(figure->value);
    return !*end && isfinite(figure->value);
}

/* Blanks the "[1,0]<stdout>:" or "[0]" that mpirun puts before each part of a line. */
static void blank_tags(char *line)
{
    for (char *tag = strchr(line, '['); tag; tag = strchr(tag + 1, '[')) {
        char *end = tag + 1 + strspn(tag + 1, DIGITS ",");

        if (*end != ']')
            continue;
        if (strncmp(end, "]<stdout>:", strlen("]<stdout>:")) == 0)
            end += strlen("<stdout>:");
        memset(tag, ' ', (size_t)(end + 1 - tag));
    }
}

/* Leaves out srun's "12:", wherever it stands. */
static void split_words(char *line, struct words *words)
{
    char *rest = NULL;

    words->count = 0;
    for (char *word = strtok_r(line, BLANKS, &rest); word && words->count < MOST_WORDS;
         word = strtok_r(NULL, BLANKS, &rest)) {
        if (strcmp(word + strspn(word, DIGITS), ":") != 0)
            words->at[words->count++] = word;
    }
}

/* NCCL's messages start with HOST:PID:TID, which may be joined to a row's last figure. */
static void drop_message(struct words *words)
{
    const uint32_t nccl = find_word(words, "NCCL");

    if (nccl == NO_INDEX)
        return;
    words->count = nccl;
    for (uint32_t i = 0; i < nccl; i++) {
        if (strchr(words->at[i], ':') != strrchr(words->at[i], ':') && i + 3 >= nccl) {
            words->count = i;
            return;
        }
    }
}

static struct logged_run *last_run(const struct log_reader *reader)
{
    return reader->runs->count ? &reader->runs->items[reader->runs->count - 1] : NULL;
}

static void mark_read(struct log_reader *reader, uint32_t line)
{
    struct logged_runs *runs = reader->runs;

    if (ARRAY_RESERVE(runs->read_lines, runs->line_capacity, line + 1))
        runs->read_lines[line] = true;
    else
        reader->out_of_memory = true;
}

static bool has_table(const struct logged_run *run)
{
    return run->row_count > 0 || run->unread_rows > 0;
}

static struct logged_run *begin_run(struct log_reader *reader, uint32_t line)
{
    struct logged_runs *runs = reader->runs;

    if (runs->count == LOG_MOST_RUNS) {
        error_format(reader->error, ERROR_INPUT, "%u: more than %d runs of nccl-tests; split the file", line,
                     LOG_MOST_RUNS);
        return NULL;
    }
    if (!ARRAY_RESERVE(runs->items, runs->capacity, runs->count + 1)) {
        (void)error_out_of_memory(reader->error);
        return NULL;
    }
    assert(runs->items);
    runs->items[runs->count++] = (struct logged_run){.line = line, .header = reader->coming};
    reader->coming = (struct logged_header){0};
    mark_read(reader, reader->algorithm_line);
    mark_read(reader, reader->program_line);
    return last_run(reader);
}

/* The run that a line of a header belongs to. */
static struct logged_run *headed_run(struct log_reader *reader, bool repeats)
{
    struct logged_run *run = last_run(reader);

    return !run || run->ended || run->failure_line || has_table(run) || repeats
               ? begin_run(reader, reader->line)
               : run;
}

/* A table whose sizes start again, for another type or another cycle, is a run with the same header. */
static struct logged_run *repeat_run(struct log_reader *reader, uint32_t line)
{
    struct logged_run *run = begin_run(reader, line);

    if (!run)
        return NULL;

    struct logged_run *before = run - 1;
    const struct logged_header own = run->header;

    before->ended = true;
    if (run->header.program[0])
        return run;
    run->header = before->header;
    if (own.algorithm[0])
        memcpy(run->header.algorithm, own.algorithm, sizeof own.algorithm);
    if (!ARRAY_RESERVE(run->hosts, run->host_capacity, before->host_count)) {
        (void)error_out_of_memory(reader->error);
        return NULL;
    }
    for (; run->host_count < before->host_count; run->host_count++)
        run->hosts[run->host_count] = before->hosts[run->host_count];
    return run;
}

static bool is_pass(const struct open_row *open, uint32_t first)
{
    if (first + PASS_FIGURES > open->figure_count)
        return false;

    const struct figure *time = &open->figures[first];
    const struct figure *algbw = time + 1;
    const struct figure *busbw = time + 2;

    if (!(time->value >= 0.01 && time->value < 1e12) || algbw->whole || busbw->whole)
        return false;

    const double exact_gbs = (double)open->row.size_bytes / time->value / 1e3;

    return fabs(algbw->value - exact_gbs) <=
               algbw->rounding + exact_gbs * (0.01 + time->rounding / time->value) &&
           busbw->value >= 0 && busbw->value <= 2 * algbw->value + 3 * algbw->rounding + busbw->rounding;
}

static uint32_t find_pass(const struct open_row *open, uint32_t from)
{
    for (uint32_t i = from; i < open->figure_count; i++) {
        if (is_pass(open, i))
            return i;
    }
    return NO_INDEX;
}

/* The two passes have as many columns each, so the second is looked for halfway first. */
static uint32_t find_second_pass(const struct open_row *open, uint32_t first)
{
    if (first == NO_INDEX)
        return NO_INDEX;

    const uint32_t halfway = (first + open->figure_count) / 2;

    return halfway >= first + PASS_FIGURES && is_pass(open, halfway) ? halfway
                                                                     : find_pass(open, first + PASS_FIGURES);
}

/* Whether the pass was checked. A large count is printed as 2e+06. The old layout has the largest error here,
 * such as 2e-07, and no count. */
static bool read_check(const struct open_row *open, uint32_t pass, uint32_t end, struct logged_run *run)
{
    if (pass + PASS_FIGURES >= end)
        return false;

    const struct figure *wrong = &open->figures[pass + PASS_FIGURES];

    if (wrong->value >= 1 && !run->wrong_line)
        run->wrong_line = open->line;
    return !isnan(wrong->value);
}

static bool add_row(struct log_reader *reader, const struct open_row *open, uint32_t first,
                    struct logged_run *run)
{
    const uint32_t second = find_second_pass(open, first);
    const struct figure *pass = &open->figures[second == NO_INDEX ? first : second];
    struct logged_row row = open->row;

    if (run->row_count == LOG_MOST_ROWS)
        return error_set(reader->error, ERROR_INPUT, "%u: a run of more than %d rows; give a part of it",
                         open->line, LOG_MOST_ROWS);
    if (!ARRAY_RESERVE(run->rows, run->row_capacity, run->row_count + 1))
        return error_out_of_memory(reader->error);
    row.first_time_us = open->figures[first].value;
    row.time_us = pass[0].value;
    row.algbw_gbs = pass[1].value;
    row.busbw_gbs = pass[2].value;
    row.rounding_gbs = fmax(pass[1].rounding, pass[2].rounding);
    row.has_root = first > 0 && open->figures[0].whole;
    row.checks_first = read_check(open, first, MIN(second, open->figure_count), run);
    row.checks_second = second != NO_INDEX && read_check(open, second, open->figure_count, run);
    run->rows[run->row_count++] = row;
    return true;
}

static bool close_row(struct log_reader *reader)
{
    const struct open_row open = reader->open;
    const uint32_t first = find_pass(&open, 0);
    struct logged_run *run = last_run(reader);

    reader->open = (struct open_row){0};
    if (!open.line || (first == NO_INDEX && (!run || run->ended)))
        return true;
    mark_read(reader, open.line);
    if (open.row.size_bytes == 0)
        return true;
    if (!run || run->ended)
        run = begin_run(reader, open.line);
    else if (run->row_count && open.row.size_bytes < run->rows[run->row_count - 1].size_bytes)
        run = repeat_run(reader, open.line);
    if (!run)
        return false;
    if (first != NO_INDEX)
        return add_row(reader, &open, first, run);
    if (run->unread_rows++ == 0)
        run->first_unread_line = open.line;
    run->largest_unread_bytes = MAX(run->largest_unread_bytes, open.row.size_bytes);
    return true;
}

static void add_figures(struct open_row *open, const struct words *words, uint32_t from)
{
    for (uint32_t i = from; i < words->count && open->figure_count < MOST_FIGURES; i++)
        open->figure_count += read_figure(words->at[i], &open->figures[open->figure_count]);
}

/* The index of the word after a row's size, count and type; NO_INDEX when the line has none. */
static uint32_t read_row_start(const struct words *words, struct logged_row *row)
{
    static const char *const reductions[] = {"sum", "prod", "max", "min", "avg", "mulsum"};
    uint64_t count;

    for (uint32_t i = 0; i + 2 < words->count; i++) {
        if (!read_whole(words, i, &row->size_bytes) || !read_whole(words, i + 1, &count))
            continue;
        for (size_t type = 0; type < ARRAY_LENGTH(types); type++) {
            if (!is_word(words, i + 2, types[type].name))
                continue;
            row->count_bytes = count * types[type].bytes;
            for (size_t j = 0; j < ARRAY_LENGTH(reductions); j++)
                row->reduces |= is_word(words, i + 3, reductions[j]);
            return i + 3;
        }
    }
    return NO_INDEX;
}

/* The rest of a row is figures alone, after whatever prefix. */
static void continue_row(struct log_reader *reader, const struct words *words)
{
    struct open_row *open = &reader->open;
    struct figure figure;
    uint32_t from = words->count;

    while (from > 0 && read_figure(words->at[from - 1], &figure))
        from--;
    if (words->count - from >= PASS_FIGURES && find_second_pass(open, find_pass(open, 0)) == NO_INDEX) {
        add_figures(open, words, from);
        mark_read(reader, reader->line);
    }
}

static bool add_host(struct log_reader *reader, struct logged_run *run, const char *name)
{
    uint32_t host = run->host_count;

    while (host > 0 && strncmp(run->hosts[host - 1].name, name, MAX_NAME_BYTES - 1) != 0)
        host--;
    if (host == 0) {
        if (!ARRAY_RESERVE(run->hosts, run->host_capacity, run->host_count + 1))
            return error_out_of_memory(reader->error);
        host = ++run->host_count;
        (void)snprintf(run->hosts[host - 1].name, MAX_NAME_BYTES, "%s", name);
    }
    run->hosts[host - 1].ranks++;
    run->header.alternates |= host != run->host_count;
    return true;
}

/* "Rank 3 Group 0 Pid 1021 on node0001 device 3 [0000:61:00] NVIDIA H100 80GB HBM3" */
static bool read_rank(struct log_reader *reader, const struct words *words, uint32_t at)
{
    const uint32_t device = find_word(words, "device");
    char gpu[LOG_WORD_BYTES] = "";
    uint64_t rank;
    uint64_t group = 0;

    if (device == NO_INDEX || device < at + 6 || !is_word(words, device - 2, "on") ||
        !is_word(words, device - 4, "Pid") || !read_whole(words, at + 1, &rank))
        return true;

    const struct logged_run *last = last_run(reader);
    struct logged_run *run = headed_run(reader, last && rank == 0 && last->header.ranks > 0);

    if (!run)
        return false;
    if (rank >= LOG_MOST_RANKS || run->header.listed_ranks++ == LOG_MOST_RANKS)
        return error_set(reader->error, ERROR_INPUT, "%u: a run of more than %d ranks", reader->line,
                         LOG_MOST_RANKS);
    for (uint32_t i = device + 2; i < words->count; i++) {
        if (words->at[i][0] != '[' && words->at[i][0] != '(')
            (void)snprintf(gpu + strlen(gpu), sizeof gpu - strlen(gpu), "%s%s", *gpu ? " " : "",
                           words->at[i]);
    }
    /* A name that starts another is that of a line cut short. */
    run->header.mixed_gpus |= strncmp(gpu, run->header.gpu, MIN(strlen(gpu), strlen(run->header.gpu))) != 0;
    if (strlen(gpu) > strlen(run->header.gpu))
        memcpy(run->header.gpu, gpu, sizeof gpu);
    run->header.split |= is_word(words, at + 2, "Group") && read_whole(words, at + 3, &group) && group > 0;
    run->header.ranks = MAX(run->header.ranks, (uint32_t)rank + 1);
    mark_read(reader, reader->line);
    return add_host(reader, run, words->at[device - 1]);
}

static bool copy_after(const char *line, const char *phrase, const char *stops, char value[LOG_WORD_BYTES])
{
    const char *found = strstr(line, phrase);

    if (!found)
        return false;
    found += strlen(phrase);
    found += strspn(found, "\"'");
    (void)snprintf(value, LOG_WORD_BYTES, "%.*s", (int32_t)strcspn(found, stops), found);
    return true;
}

static bool copy_program(const char *line, char program[LOG_WORD_BYTES])
{
    const char *end = strstr(line, "_perf");
    const char *start = end;

    while (start && start > line && (islower((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    if (start == end || isalpha((unsigned char)end[strlen("_perf")]))
        return false;
    (void)snprintf(program, LOG_WORD_BYTES, "%.*s", (int32_t)(end - start), start);
    return true;
}

/* "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE" */
static uint32_t count_nics(const char *line)
{
    uint32_t count = 0;

    for (const char *at = strstr(line, "NET/IB : Using"); at && (at = strchr(at + 1, ':'));)
        count += isdigit((unsigned char)at[1]) && at[2] == '/';
    return count;
}

/* What NCCL's messages and a pasted command line say. */
static void read_clues(struct log_reader *reader, const char *line)
{
    struct logged_run *run = last_run(reader);
    struct logged_header *header = run && !run->ended ? &run->header : &reader->coming;
    const uint32_t nics = count_nics(line);

    if (strstr(line, " NCCL INFO ") || strstr(line, "NCCL version ") || strstr(line, "# nccl-tests version "))
        mark_read(reader, reader->line);
    copy_after(line, "NCCL INFO Using network ", "\r", header->network);
    copy_after(line, "NCCL_ALGO set by environment to ", BLANKS, header->algorithm);
    if (copy_after(line, "NCCL_ALGO=", BLANKS "\"'", reader->coming.algorithm))
        reader->algorithm_line = reader->line;
    header->has_net_channels |= strstr(line, " via NET/") != NULL;
    header->has_gpudirect |= strstr(line, "/GDRDMA") != NULL;
    if (nics && (!header->fewest_nics || nics < header->fewest_nics))
        header->fewest_nics = nics;
    if ((strstr(line, " -b") || strstr(line, " -e") || strstr(line, " -g") || strstr(line, "run ")) &&
        copy_program(line, reader->coming.program))
        reader->program_line = reader->line;
}

/* The lines that begin and end a run. */
static bool read_frame(struct log_reader *reader, const char *line)
{
    const bool names = strstr(line, "Collective test starting:") != NULL;
    const bool sets = strstr(line, "nThread ") && strstr(line, " minBytes ");
    const bool heads = strstr(line, " algbw ") && strstr(line, " busbw ") && strstr(line, " count ");
    const bool checks = strstr(line, "Out of bounds values") != NULL;
    const bool ends = strstr(line, "Avg bus bandwidth") != NULL;
    const bool fails = strstr(line, "Test NCCL failure") || strstr(line, "Test CUDA failure") ||
                       strstr(line, "Test failure") || strstr(line, "Test timeout");

    if (!names && !sets && !heads && !checks && !ends && !fails)
        return true;
    if (!close_row(reader))
        return false;

    struct logged_run *run = last_run(reader);

    if (names || sets || heads) {
        run = headed_run(reader, !heads && run && run->header.has_settings);
        if (!run)
            return false;
        run->header.has_settings |= sets;
        if (names)
            copy_program(line, run->header.program);
    } else if (run) {
        run->ended |= ends;
        if (checks && strstr(line, "FAILED") && !run->wrong_line)
            run->wrong_line = reader->line;
        if (fails && !run->failure_line)
            run->failure_line = reader->line;
    }
    if (run)
        mark_read(reader, reader->line);
    return true;
}

static bool read_line(struct log_reader *reader, char *line)
{
    struct logged_row row = {0};
    struct words words;

    blank_tags(line);
    if (!read_frame(reader, line))
        return false;
    read_clues(reader, line);
    split_words(line, &words);
    drop_message(&words);

    const uint32_t rank = find_word(&words, "Rank");
    const uint32_t figures = read_row_start(&words, &row);

    if (rank == NO_INDEX && figures == NO_INDEX) {
        if (reader->open.line)
            continue_row(reader, &words);
        return true;
    }
    if (!close_row(reader))
        return false;
    if (figures == NO_INDEX)
        return read_rank(reader, &words, rank);
    reader->open = (struct open_row){.line = reader->line, .row = row};
    add_figures(&reader->open, &words, figures);
    return find_second_pass(&reader->open, find_pass(&reader->open, 0)) == NO_INDEX || close_row(reader);
}

bool logged_runs_read(struct logged_runs *runs, const char *text, size_t length, struct error *error)
{
    struct log_reader reader = {.runs = runs, .error = error};
    char line[LINE_BYTES];

    for (size_t start = 0; start < length;) {
        const char *end = memchr(text + start, '\n', length - start);
        const size_t line_length = end ? (size_t)(end - text) - start : length - start;

        reader.line++;
        *(char *)mempcpy(line, text + start, MIN(line_length, sizeof line - 1)) = '\0';
        if (!read_line(&reader, line))
            return false;
        start += line_length + 1;
    }
    return close_row(&reader) && (!reader.out_of_memory || error_out_of_memory(error));
}

bool logged_runs_have_line(const struct logged_runs *runs, uint32_t line)
{
    return runs->count > 0 && line < runs->line_capacity && runs->read_lines[line];
}

void logged_runs_free(struct logged_runs *runs)
{
    for (uint32_t i = 0; i < runs->count; i++) {
        free(runs->items[i].hosts);
        free(runs->items[i].rows);
    }
    free(runs->items);
    free(runs->read_lines);
    *runs = (struct logged_runs){0};
}
