/* Whether guests run on KVM or in software emulation. */
#ifndef EMULATOR_RXE_KVM_H
#define EMULATOR_RXE_KVM_H

#include "emulator/rxe/qemu.h"

enum kvm_verdict {
    KVM_UNTRIED,
    KVM_WORKS,
    KVM_UNUSED,
};

struct kvm_status {
    enum kvm_verdict verdict;
    const char *reason; /* for people */
};

/* What is known without booting a guest. Fails when RAILYARD_ACCEL is wrong or asks the impossible. */
bool kvm_inspect(const char *cache, struct kvm_status *status, struct error *error);
/* Sets image->kvm, trying a boot if need be. The caller holds the cache's lock. */
bool kvm_decide(struct vm_image *image, const char *cache, struct error *error);

#endif
