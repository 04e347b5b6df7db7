/* Conformance: allocations. */
#include "tests/driver/rig.h"

static ze_result_t allocate(size_t bytes, size_t alignment, void **address) {
  ze_device_mem_alloc_desc_t description = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  return ze.Mem.pfnAllocDevice(rig.context, &description, bytes, alignment, rig.device, address);
}

CONFORMANCE_TEST(allocations_are_aligned_as_asked) {
  for (size_t alignment = 1; alignment <= 8 << 20; alignment *= 4)
    for (size_t bytes = 3; bytes < 16 << 20; bytes *= 128) {
      void *address;
      OK(allocate(bytes, alignment, &address));
      ck_assert_uint_eq((uintptr_t)address % alignment, 0);
      ck_assert_uint_eq((uintptr_t)address % 64, 0);
      OK(ze.Mem.pfnFree(rig.context, address));
    }
}

CONFORMANCE_TEST(bad_sizes_and_alignments_are_refused) {
  void *address;
  REFUSED(allocate(0, 0, &address), UNSUPPORTED_SIZE);
  REFUSED(allocate(SIZE_MAX, 0, &address), UNSUPPORTED_SIZE);
  REFUSED(allocate(8, 24, &address), UNSUPPORTED_ALIGNMENT);
}

CONFORMANCE_TEST(any_address_in_an_allocation_finds_it) {
  char *blocks[40];
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    blocks[i] = i % 2 ? rig_shared(100 + i) : rig_device_memory(100 + i);
  ze_memory_allocation_properties_t properties = {ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    void *base;
    size_t bytes;
    OK(ze.Mem.pfnGetAddressRange(rig.context, blocks[i] + 99, &base, &bytes));
    ck_assert_ptr_eq(base, blocks[i]);
    ck_assert_uint_eq(bytes, 100 + i);
    OK(ze.Mem.pfnGetAllocProperties(rig.context, blocks[i] + 1, &properties, NULL));
    ck_assert_int_eq(properties.type, i % 2 ? ZE_MEMORY_TYPE_SHARED : ZE_MEMORY_TYPE_DEVICE);
  }
  OK(ze.Mem.pfnGetAllocProperties(rig.context, blocks[0] + 100, &properties, NULL));
  ck_assert_int_eq(properties.type, ZE_MEMORY_TYPE_UNKNOWN);
}

CONFORMANCE_TEST(only_a_live_allocation_can_be_freed) {
  void *address;
  OK(allocate(64, 0, &address));
  REFUSED(ze.Mem.pfnFree(rig.context, (char *)address + 1), INVALID_ARGUMENT);
  OK(ze.Mem.pfnFree(rig.context, address));
  REFUSED(ze.Mem.pfnFree(rig.context, address), INVALID_ARGUMENT);
}
