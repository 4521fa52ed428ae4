# libnccl.so.2. A program that links the target finds <nccl.h>.

railyard_dropin(nccl SOVERSION 2 FOLDER gpus MAP libnccl.map LIBRARIES dropin_railyard-gpu dropin_ibverbs)
target_include_directories(dropin_nccl INTERFACE include)
