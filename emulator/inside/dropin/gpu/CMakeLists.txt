# librailyard-gpu.so.1, which libcudart and libnccl share.

railyard_dropin(railyard-gpu SOVERSION 1 FOLDER gpus MAP librailyard-gpu.map LIBRARIES dropin_ibverbs m)
set(base ${PROJECT_SOURCE_DIR}/fabric-model/base)
target_sources(dropin_railyard-gpu PRIVATE ${base}/units.c ${base}/decimal.c ${base}/error.c)
