/* Untrusted UTF-8 strings made safe for each format. */
#ifndef FABRIC_MODEL_FORMATS_QUOTE_H
#define FABRIC_MODEL_FORMATS_QUOTE_H

#include "fabric-model/base/text.h"

/* In double quotes. */
void quote_json(struct text *out, const char *string);
void quote_dot(struct text *out, const char *string);
/*
 * For XML, HTML and SVG: the text of an element, or an attribute's value inside quotes of either kind, which
 * the caller writes. A character that XML 1.0 forbids becomes U+FFFD.
 */
void quote_xml(struct text *out, const char *string);
/*
 * One cell, in quotes where RFC 4180 needs them. A spreadsheet would run a cell that starts like a formula,
 * so that gets an apostrophe; print numbers directly.
 */
void quote_csv(struct text *out, const char *string);
/* One word for a POSIX shell, in quotes where it needs them. It may be a path, so its bytes stay as they are.
 */
void quote_shell(struct text *out, const char *string);

#endif
