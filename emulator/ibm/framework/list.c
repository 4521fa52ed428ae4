/* Lists: sorting and pages. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/ibm/framework/internal.h"

enum {
    DEFAULT_LIMIT = 50,
    MAX_LIMIT = 100,
};

struct page {
    uint32_t limit;
    const char *start;
    json_t *items;
    const char *next;
    uint64_t total;
    bool filtered;
};

struct filter {
    struct ibm_call *call;
    const struct ibm_kind *kind;
};

static bool bad_start(struct ibm_call *call)
{
    return ibm_bad_parameter(call, "start", "taken from the `next` link of the same list");
}

static bool read_paging(struct ibm_call *call, struct page *page)
{
    const char *limit = ibm_query(call, "limit");
    const char *start = ibm_query(call, "start");

    *page = (struct page){.limit = DEFAULT_LIMIT, .start = start && *start ? start : NULL};
    if (!limit)
        return true;
    uint64_t value = strtoull(limit, NULL, 10);
    if (limit[strspn(limit, "0123456789")] || value < 1 || value > MAX_LIMIT)
        return ibm_bad_parameter(call, "limit", "an integer from 1 to 100");
    page->limit = (uint32_t)value;
    return true;
}

static bool read_sort(struct ibm_call *call, const struct ibm_kind *kind, struct store_query *query)
{
    const char *sort = ibm_query(call, "sort");
    bool has_address = ibm_field_find(kind->fields, "address") != NULL;

    if (!(kind->flags & IBM_SORTED))
        return true;
    if (!sort)
        sort = "-created_at";
    query->descending = sort[0] == '-';
    sort += query->descending;
    if (strcmp(sort, "name") == 0)
        query->order = STORE_BY_NAME;
    else if (has_address && strcmp(sort, "address") == 0)
        query->order = STORE_BY_RANK;
    else if (strcmp(sort, "created_at") != 0)
        return ibm_bad_parameter(call, "sort",
                                 has_address ? "address, created_at or name" : "created_at or name");
    return true;
}

static bool keep(const struct store_record *stored, void *context)
{
    const struct filter *filter = context;

    return ibm_passes_filters(filter->call, filter->kind, stored->body);
}

/* In a list that is not the store's, `start` is the id of the page's first item. */
static const char *item_key(const json_t *item)
{
    return ibm_id(item) ? ibm_id(item) : ibm_string(item, "name");
}

static bool cut_page(struct ibm_call *call, json_t *all, struct page *page)
{
    size_t at = 0;

    page->total = json_array_size(all);
    while (page->start && at < page->total && strcmp(item_key(json_array_get(all, at)), page->start) != 0)
        at++;
    if (page->start && at == page->total)
        return bad_start(call);
    page->items = ibm_json(call, "[]");
    for (size_t end = at + page->limit; at < page->total && at < end; at++)
        ibm_append(call, page->items, json_array_get(all, at));
    page->next = item_key(json_array_get(all, at));
    return true;
}

static bool gather_computed(struct ibm_call *call, const struct ibm_kind *kind, json_t *parent,
                            struct page *page)
{
    json_t *all = kind->list ? kind->list(call, parent) : ibm_list(call, kind, parent);
    json_t *kept = ibm_json(call, "[]");
    json_t *record;
    size_t i;

    json_array_foreach (all, i, record)
        if (ibm_passes_filters(call, kind, record))
            ibm_append(call, kept, record);
    return cut_page(call, kept, page);
}

static bool gather_stored(struct ibm_call *call, const struct ibm_kind *kind, json_t *parent,
                          struct page *page)
{
    struct filter filter = {call, kind};
    struct store_query query = {
        .kind = ibm_store_kind(call, kind),
        .parent = ibm_id(parent),
        .keep = keep,
        .context = &filter,
    };
    struct store_query paged = query;
    const char *name = ibm_query(call, "name");

    paged.start = page->start;
    paged.limit = page->limit;
    if (!read_sort(call, kind, &paged))
        return false;
    if (name && !kind->name_scope && !page->start) {
        json_t *named = ibm_find_named(call, kind, query.parent, name);
        return cut_page(call,
                        ibm_json(call, "[O*]", named && ibm_passes_filters(call, kind, named) ? named : NULL),
                        page);
    }
    struct store_page found = store_list(call->store, &paged);
    if (found.bad_start)
        return bad_start(call);
    page->items = ibm_adopt_page(call, found);
    page->next = found.next;
    if (!page->start && !found.next)
        page->total = found.count;
    else if (page->filtered || found.count == 0)
        page->total = store_list(call->store, &query).count;
    else
        page->total = store_count(call->store, query.kind, query.parent);
    return true;
}

/* The request's own target, with another `start`. */
static json_t *page_link(struct ibm_call *call, const char *start)
{
    const char *target = call->request->target;
    const char *at = strchrnul(target, '?');
    const char *href = ibm_print(call, "%s%.*s", ibm_origin(call), (int)(at - target), target);
    char separator = '?';

    while (*at) {
        const char *end = strchrnul(++at, '&');
        if (strncmp(at, "start=", strlen("start=")) != 0) {
            href = ibm_print(call, "%s%c%.*s", href, separator, (int)(end - at), at);
            separator = '&';
        }
        at = end;
    }
    return ibm_json(call, "{s:s}", "href",
                    start ? ibm_print(call, "%s%cstart=%s", href, separator, start) : href);
}

static bool reply_page(struct ibm_call *call, const char *list_key, const struct page *page, json_t *shown)
{
    return ibm_reply(call,
                     ibm_json(call, "{s:O, s:O, s:O*, s:i, s:I}", list_key, shown, "first",
                              page_link(call, NULL), "next", page->next ? page_link(call, page->next) : NULL,
                              "limit", (int)page->limit, "total_count", (json_int_t)page->total));
}

bool ibm_reply_page(struct ibm_call *call, const char *list_key, json_t *shown)
{
    struct page page;

    return read_paging(call, &page) && cut_page(call, shown, &page) &&
           reply_page(call, list_key, &page, page.items);
}

static int compare_items(const json_t *one, const json_t *other, const char *key)
{
    if (strcmp(key, "name") == 0)
        return strcmp(ibm_string(one, key), ibm_string(other, key));
    uint32_t first = ntohl(inet_addr(ibm_string(one, key)));
    uint32_t second = ntohl(inet_addr(ibm_string(other, key)));
    return (first > second) - (first < second);
}

bool ibm_reply_addresses(struct ibm_call *call, const char *list_key, json_t *shown)
{
    const char *sort = ibm_query(call, "sort");
    json_t *sorted = ibm_json(call, "[]");
    json_t *item;
    size_t i;

    if (!sort)
        return ibm_reply_page(call, list_key, shown);
    int direction = sort[0] == '-' ? -1 : 1;
    const char *key = sort + (direction < 0);
    if (!ibm_among("address name", ' ', key))
        return ibm_bad_parameter(call, "sort", "address or name");
    json_array_foreach (shown, i, item) {
        size_t at = json_array_size(sorted);

        while (at > 0 && direction * compare_items(json_array_get(sorted, at - 1), item, key) > 0)
            at--;
        if (json_array_insert(sorted, at, item) != 0)
            return ibm_out_of_memory(call);
    }
    return ibm_reply_page(call, list_key, sorted);
}

bool ibm_reply_list(struct ibm_call *call, const struct ibm_kind *kind, json_t *parent)
{
    const char *list_key = kind->list_key ? kind->list_key : kind->path;
    bool paged = !(kind->flags & IBM_UNPAGED);
    struct page page = {.limit = INT32_MAX};
    json_t *shown = ibm_json(call, "[]");
    json_t *record;
    size_t i;

    if ((paged && !read_paging(call, &page)) || !ibm_check_filters(call, kind, &page.filtered) ||
        !(kind->catalog || kind->list ? gather_computed : gather_stored)(call, kind, parent, &page))
        return false;
    json_array_foreach (page.items, i, record)
        ibm_append(call, shown, ibm_render(call, record));
    return paged ? reply_page(call, list_key, &page, shown)
                 : ibm_reply(call, ibm_json(call, "{s:O}", list_key, shown));
}
