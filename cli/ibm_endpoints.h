/* The variables by which Terraform's provider finds the IBM services that Railyard does not emulate. */
#ifndef CLI_IBM_ENDPOINTS_H
#define CLI_IBM_ENDPOINTS_H

/* Ends with NULL. */
extern const char *const ibm_other_endpoints[];

#endif
