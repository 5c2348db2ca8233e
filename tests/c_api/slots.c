// A host that fills every slot itself, with no binder: it runs the kernel of add.dksh from a library, on Vulkan.
//
//   slots BUILD add.dksh [CAPTURES]
//
// The kernel reads words from a storage buffer, adds a constant, and stores the sums through a pointer.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <shaderlift.h>
#ifdef TRANSLATES
#include <shaderlift_translator.h>
#endif

#include "gpu.h"

// The game's side: its memory, and what it has put into its constant banks.
enum { POOLS = 2, POOL_BYTES = 4096, BANKS = 3, BANK_WORDS = 128, GROUPS = 2, DEKO3D_STORAGE_WORD = 0x140 / 4 };
static const uint64_t pool_addresses[POOLS] = {0x500000000, 0x700000000};
static const uint32_t banks[BANKS][BANK_WORDS] = {
    [0] = {[DEKO3D_STORAGE_WORD] = 0, 5, POOL_BYTES},
    [2] = {0, 7, 1000},
};

// What open_device turns on.
static const uint64_t features = SHADERLIFT_FEATURE_INT64 | SHADERLIFT_FEATURE_DEVICE_ADDRESS;

static Gpu gpu;
static Buffer pools[POOLS], page_table_copy;

static void check(ShaderliftStatus status) {
  if (status != SHADERLIFT_STATUS_OK) fail(shaderlift_last_error());
}

static void open_device(void) {
  gpu = gpu_choose(NULL, 0);
  VkPhysicalDeviceVulkan13Features v13 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = true, .maintenance4 = true};
  VkPhysicalDeviceVulkan12Features v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                          .pNext = &v13,
                                          .uniformBufferStandardLayout = true,
                                          .bufferDeviceAddress = true};
  VkDeviceCreateInfo info = gpu_describe(&gpu);
  info.pNext = &v12;
  info.pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = true};
  gpu_open(&gpu, &info);
}

// A game hands its driver these bytes when it loads a shader.
static ShaderliftGuestShader load_dksh(const char *path) {
  static uint32_t words[4096];
  FILE *file = fopen(path, "rb");
  size_t size = file ? fread(words, 1, sizeof words, file) : 0;
  uint64_t control_size = words[2], code_size = words[3], record_offset = words[4];
  if (size < 24 || control_size + code_size > size || record_offset + 64 > size) fail("that is no small DKSH file");
  fclose(file);
  return (ShaderliftGuestShader){.struct_size = sizeof(ShaderliftGuestShader),
                                 .driver = SHADERLIFT_DRIVER_DKSH,
                                 .header = {(char *)words + record_offset, 64},
                                 .code = {(char *)words + control_size, code_size}};
}

static ShaderliftShader *find_shader(const ShaderliftLibrary *library, const ShaderliftGuestShader *guest,
                                     const char *captures) {
  uint64_t key;
  ShaderliftShader *shader;
  check(shaderlift_key(guest, &key));
  ShaderliftStatus status = shaderlift_library_find(library, key, SHADERLIFT_TARGET_SPIRV, NULL, 0, &shader);
#ifdef TRANSLATES
  if (status == SHADERLIFT_STATUS_NOT_FOUND) {
    ShaderliftTranslator *translator;
    check(shaderlift_translator_open(NULL, NULL, 0, &translator));
    if (captures) check(shaderlift_translator_save(translator, guest, NULL, 0, captures));
    status = shaderlift_translator_translate(translator, guest, SHADERLIFT_TARGET_SPIRV, NULL, 0, &shader);
    shaderlift_translator_close(translator);
    puts("translated on the spot");
  }
#endif
  (void)captures;
  check(status);
  return shader;
}

static VkPipelineCache open_cache(const ShaderliftLibrary *library) {
  VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  ShaderliftArchive *archive;
  const VkPhysicalDeviceProperties *device = &gpu.properties;
  if (shaderlift_archive_open_vulkan(library, device->vendorID, device->deviceID, device->driverVersion,
                                     device->pipelineCacheUUID, &archive) == SHADERLIFT_STATUS_OK) {
    info.pInitialData = shaderlift_archive_info(archive)->vulkan_cache.data;
    info.initialDataSize = shaderlift_archive_info(archive)->vulkan_cache.size;
    puts("with an archive");
  }
  VkPipelineCache cache;
  check_vulkan(vkCreatePipelineCache(gpu.device, &info, NULL, &cache));
  shaderlift_archive_close(archive);
  return cache;
}

// A kernel's layout follows from its reflection, just as it did when the archive was made. Set 0 is for the heaps.
static VkPipelineLayout create_layout(const ShaderliftReflection *reflection, VkDescriptorSet *kernel_set) {
  enum { MAX_BINDINGS = 16, SETS = 2 };
  VkDescriptorSetLayoutBinding bindings[MAX_BINDINGS];
  VkDescriptorPoolSize sizes[MAX_BINDINGS];
  if (reflection->vulkan_binding_count > MAX_BINDINGS) fail("the shader binds more than this small host can");
  uint32_t count = (uint32_t)reflection->vulkan_binding_count;
  for (uint32_t index = 0; index < count; index++) {
    const ShaderliftVulkanBinding *own = reflection->vulkan_bindings[index];
    VkDescriptorType type = (VkDescriptorType)own->descriptor_type;
    bindings[index] = (VkDescriptorSetLayoutBinding){own->binding, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    sizes[index] = (VkDescriptorPoolSize){type, 1};
  }
  VkDescriptorSetLayout sets[SETS];
  for (uint32_t set = 0; set < SETS; set++) {
    VkDescriptorSetLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = set == reflection->vulkan_set ? count : 0,
                                            .pBindings = bindings};
    check_vulkan(vkCreateDescriptorSetLayout(gpu.device, &info, NULL, &sets[set]));
  }
  VkDescriptorPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = count, .pPoolSizes = sizes};
  VkDescriptorSetAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            .descriptorSetCount = 1,
                                            .pSetLayouts = &sets[SETS - 1]};
  check_vulkan(vkCreateDescriptorPool(gpu.device, &pool, NULL, &allocation.descriptorPool));
  check_vulkan(vkAllocateDescriptorSets(gpu.device, &allocation, kernel_set));

  VkPushConstantRange push = {VK_SHADER_STAGE_ALL, 0, SHADERLIFT_VULKAN_PUSH_BYTES};
  VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                     .setLayoutCount = SETS,
                                     .pSetLayouts = sets,
                                     .pushConstantRangeCount = 1,
                                     .pPushConstantRanges = &push};
  VkPipelineLayout layout;
  check_vulkan(vkCreatePipelineLayout(gpu.device, &info, NULL, &layout));
  return layout;
}

static VkPipeline create_pipeline(const ShaderliftShader *shader, VkPipelineLayout layout, VkPipelineCache cache) {
  const ShaderliftReflection *reflection = shaderlift_shader_reflection(shader);
  if (reflection->stage != SHADERLIFT_STAGE_COMPUTE || reflection->image_count ||
      reflection->needs->features & ~features || reflection->needs->subgroup != SHADERLIFT_SUBGROUP_ANY ||
      reflection->needs->raw_memory == SHADERLIFT_RAW_MEMORY_DIRECT) {
    fail("the shader needs more than this small host has");
  }
  ShaderliftBytes code = shaderlift_shader_code(shader);
  VkShaderModuleCreateInfo module = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size, .pCode = code.data};
  VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                .pName = SHADERLIFT_VULKAN_ENTRY_POINT},
                                      .layout = layout};
  VkPipeline pipeline;
  check_vulkan(vkCreateShaderModule(gpu.device, &module, NULL, &info.stage.module));
  check_vulkan(vkCreateComputePipelines(gpu.device, cache, 1, &info, NULL, &pipeline));
  return pipeline;
}

static void upload_change(void *context, const ShaderliftTableChange *change) {
  (void)context;
  if (change->table_size > page_table_copy.range.range) {
    Buffer larger = gpu_buffer(&gpu, change->table_size);
    if (page_table_copy.bytes) memcpy(larger.bytes, page_table_copy.bytes, page_table_copy.range.range);
    page_table_copy = larger;
  }
  memcpy(page_table_copy.bytes + change->offset, change->bytes.data, change->bytes.size);
}

static void set_word(Buffer *root, size_t offset, uint32_t word) { memcpy(root->bytes + offset, &word, 4); }

static VkDescriptorBufferInfo fill_constants(const ShaderliftConstantSlot *constants, uint32_t slot, Buffer *root) {
  uint32_t size = constants->bank < BANKS ? sizeof *banks : 0;
  uint32_t padded = size > constants->extent ? size : constants->extent;
  uint32_t step = constants->indexed ? SHADERLIFT_INDEXED_CONSTANT_ALIGNMENT : 16;
  Buffer copy = gpu_buffer(&gpu, padded ? (padded + step - 1) / step * step : step);
  if (size) memcpy(copy.bytes, banks[constants->bank], size);
  set_word(root, SHADERLIFT_ROOT_CONSTANT_SIZES + 4 * slot, size);
  return copy.range;
}

// A storage slot is bound over the whole pool of its buffer. This game's pools are far apart, so no buffer spans two.
static VkDescriptorBufferInfo fill_storage(const ShaderliftStorageSlot *storage, uint32_t slot, Buffer *root) {
  ShaderliftBytes bound[BANKS];
  for (int bank = 0; bank < BANKS; bank++) bound[bank] = (ShaderliftBytes){banks[bank], sizeof banks[bank]};
  ShaderliftGuestState state = {.struct_size = sizeof state, .banks = bound, .bank_count = BANKS};
  uint32_t entry[3];
  check(shaderlift_source_follow(&storage->source, &state, entry, 3));

  for (int pool = 0; pool < POOLS; pool++) {
    uint64_t offset = ((uint64_t)entry[1] << 32 | entry[0]) - pool_addresses[pool];
    if (offset < POOL_BYTES) {
      set_word(root, SHADERLIFT_ROOT_STORAGE_SIZES + 4 * slot, POOL_BYTES);
      set_word(root, SHADERLIFT_ROOT_STORAGE_OFFSETS + 4 * slot, (uint32_t)offset);
      return pools[pool].range;
    }
  }
  return gpu_buffer(&gpu, SHADERLIFT_MIN_STORAGE_BYTES).range;
}

// Follows the reflection into the game's state, and returns the root block. Nothing here knows this one kernel.
static Buffer bind_slots(VkDescriptorSet set, const ShaderliftReflection *reflection, const Buffer *write_log) {
  Buffer root = gpu_buffer(&gpu, SHADERLIFT_ROOT_BYTES);
  memcpy(root.bytes + SHADERLIFT_ROOT_PAGE_TABLE, &page_table_copy.address, 8);
  memcpy(root.bytes + SHADERLIFT_ROOT_WRITE_LOG, &write_log->address, 8);
  memcpy(root.bytes + SHADERLIFT_ROOT_Y_DIRECTION, &(float){1}, 4);

  for (size_t index = 0; index < reflection->vulkan_binding_count; index++) {
    const ShaderliftVulkanBinding *own = reflection->vulkan_bindings[index];
    VkDescriptorBufferInfo range;
    if (own->is_root) {
      range = root.range;
    } else if (own->descriptor_type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) {
      range = fill_constants(reflection->constants[own->slot], own->slot, &root);
    } else {
      range = fill_storage(reflection->storage[own->slot], own->slot, &root);
    }
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = set,
                                  .dstBinding = own->binding,
                                  .descriptorCount = 1,
                                  .descriptorType = (VkDescriptorType)own->descriptor_type,
                                  .pBufferInfo = &range};
    vkUpdateDescriptorSets(gpu.device, 1, &write, 0, NULL);
  }
  return root;
}

static void push_root_words(VkCommandBuffer commands, VkPipelineLayout layout, const ShaderliftReflection *reflection,
                            const Buffer *root) {
  uint8_t pushed[SHADERLIFT_VULKAN_PUSH_BYTES] = {0};
  for (size_t index = 0; index < reflection->pushed_word_count; index++) {
    memcpy(pushed + reflection->push_offset + 4 * index, root->bytes + reflection->pushed_words[index], 4);
  }
  vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_ALL, 0, sizeof pushed, pushed);
}

static void print_written(void *context, ShaderliftRange written) {
  (void)context;
  printf("wrote within %#" PRIx64 "+%#" PRIx64 "\n", written.start, written.size);
}

int main(int count, char **arguments) {
  if (count < 3) fail("usage: slots BUILD add.dksh [CAPTURES]");
  open_device();
  ShaderliftLibrary *library;
  check(shaderlift_library_open(arguments[1], &library));

  ShaderliftGuestShader guest = load_dksh(arguments[2]);
  ShaderliftShader *shader = find_shader(library, &guest, arguments[3]);
  const ShaderliftReflection *reflection = shaderlift_shader_reflection(shader);
  VkDescriptorSet set;
  VkPipelineLayout layout = create_layout(reflection, &set);
  VkPipeline pipeline = create_pipeline(shader, layout, open_cache(library));

  ShaderliftPageTable *table;
  check(shaderlift_page_table_open(&table));
  for (int pool = 0; pool < POOLS; pool++) {
    pools[pool] = gpu_buffer(&gpu, POOL_BYTES);
    check(shaderlift_page_table_map(table, pool_addresses[pool], pools[pool].address, POOL_BYTES));
  }
  check(shaderlift_page_table_take_changes(table, upload_change, NULL));
  uint32_t *inputs = (uint32_t *)pools[0].bytes, *sums = (uint32_t *)pools[1].bytes;
  for (uint32_t index = 0; index < POOL_BYTES / 4; index++) inputs[index] = index * index;

  Buffer write_log = gpu_buffer(&gpu, SHADERLIFT_WRITE_LOG_BYTES);
  Buffer root = bind_slots(set, reflection, &write_log);
  VkCommandBuffer commands = gpu_begin(&gpu, VK_NULL_HANDLE);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, reflection->vulkan_set, 1, &set, 0, NULL);
  push_root_words(commands, layout, reflection, &root);
  vkCmdDispatch(commands, GROUPS, 1, 1);
  gpu_finish(&gpu, commands);

  check(shaderlift_write_log_read(table, (ShaderliftBytes){write_log.bytes, SHADERLIFT_WRITE_LOG_BYTES}, print_written,
                                  NULL));
  for (uint32_t index = 0; index < GROUPS * reflection->launch->group_size[0]; index++)
    printf("%" PRIu32 " ", sums[index]);
  puts("");

  shaderlift_page_table_close(table);
  shaderlift_shader_close(shader);
  shaderlift_library_close(library);
  return 0;
}
