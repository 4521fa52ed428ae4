/* JSON Web Tokens (RFC 7519) signed with RS256, as IBM's are. */
#ifndef EMULATOR_IBM_IAM_JWT_H
#define EMULATOR_IBM_IAM_JWT_H

#include <jansson.h>
#include <openssl/evp.h>

#include "fabric-model/base/text.h"

/* Each gives NULL on failure. */
EVP_PKEY *jwt_key_create(void);
/* The private key as a string. */
json_t *jwt_key_save(const EVP_PKEY *key);
EVP_PKEY *jwt_key_load(const json_t *saved);
/* The public key as a JSON Web Key Set (RFC 7517). */
json_t *jwt_key_publish(const EVP_PKEY *key);

/* The token as a string. */
json_t *jwt_sign(EVP_PKEY *key, const json_t *claims);
/* The claims of a token that this key signed, whatever its header says. The claims themselves are not
 * checked. */
json_t *jwt_verify(EVP_PKEY *key, const char *token);

/* In the URL-safe alphabet, without padding. */
void jwt_append_base64(struct text *text, const void *bytes, size_t length);

#endif
