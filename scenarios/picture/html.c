#include "scenarios/picture/html.h"

#include <assert.h>
#include <string.h>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "scenarios/report/report.h"

#define INERT_SCRIPT "<script type=\"application/json\""

/* Lets the browser use this one inline text and no other. */
static void write_hash_source(const char *source, struct text *out)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    uint8_t base64[2 * SHA256_DIGEST_LENGTH];

    if (!SHA256((const uint8_t *)source, strlen(source), digest)) {
        out->failed = true;
        return;
    }
    (void)EVP_EncodeBlock(base64, digest, sizeof digest);
    text_print(out, "'sha256-%s'", (const char *)base64);
}

static void write_policy(const struct picture *picture, struct text *out)
{
    text_print(out,
               "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
               "form-action 'none'; img-src data:; style-src ");
    write_hash_source(page_style, out);
    text_print(out, "; script-src ");
    write_hash_source(page_script, out);
    text_print(out, "%s\">\n", picture->revision ? "; connect-src 'self'" : "");
}

/* In JSON a < stands only inside strings, and without one nothing can end the element early. */
static void write_inert(const char *id, struct text *data, struct text *out)
{
    text_print(out, INERT_SCRIPT " id=\"%s\">", id);
    for (const char *rest = text_string(data); *rest;) {
        const size_t length = strcspn(rest, "<");

        text_append(out, rest, length);
        rest += length;
        if (*rest) {
            text_print(out, "\\u003c");
            rest++;
        }
    }
    text_print(out, "</script>\n");
    out->failed |= data->failed;
    text_free(data);
}

void picture_write_html(const struct picture *picture, struct text *out)
{
    struct text data = {0};

    text_print(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n");
    write_policy(picture, out);
    text_print(out,
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
               "<title>Railyard</title>\n<link rel=\"icon\" href=\"data:,\">\n"
               "<style>%s</style>\n</head>\n<body>\n%s",
               page_style, page_body);
    picture_write_data(picture, &data);
    write_inert("data", &data, out);
    text_print(out, "<script>%s</script>\n</body>\n</html>\n", page_script);
}

void picture_add_remedies(struct text *html, const json_t *remedies)
{
    const char *page = text_string(html);
    const char *scripts = strstr(page, INERT_SCRIPT);
    struct text data = {0};
    struct text out = {0};

    assert(scripts);
    report_value(remedies, &data);
    text_append(&out, page, (size_t)(scripts - page));
    write_inert("tried", &data, &out);
    text_print(&out, "%s", scripts);
    text_free(html);
    *html = out;
}
