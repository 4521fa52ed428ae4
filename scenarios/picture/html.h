/* The page: the files of page/ and a picture's data as one HTML text that loads nothing. */
#ifndef SCENARIOS_PICTURE_HTML_H
#define SCENARIOS_PICTURE_HTML_H

#include "scenarios/picture/data.h"

void picture_write_html(const struct picture *picture, struct text *out);
/* Puts the ranking of --try, which is made after the run, into a page that has been written. */
void picture_add_remedies(struct text *html, const json_t *remedies);

/* The files of page/, which embed.cmake compiles in. */
extern const char page_body[], page_style[], page_script[];

#endif
