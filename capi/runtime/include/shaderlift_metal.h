/* Encodes what a ShaderliftBinder gives, on Metal 4. It is Objective-C, all in this header. Link shaderlift::runtime.
 *
 * It has not run on Metal. docs/runtime.md says what the game does around these calls. */

#ifndef SHADERLIFT_METAL_H
#define SHADERLIFT_METAL_H

#import <Metal/Metal.h>

#include "shaderlift.h"

// The game's own objects. A ShaderliftSlice's `buffer` is an id<MTLBuffer>, and its `address` is a GPU address.
typedef struct ShaderliftMetal {
  // The binder's own `upload`.
  void *(*upload)(void *context, uint64_t size, ShaderliftSlice *slice);
  // A resident view of an image, of the slot's type.
  MTLResourceID (*texture)(void *context, const ShaderliftImageName *name, const ShaderliftImageSlot *slot);
  // A sampler that supports argument buffers.
  MTLResourceID (*sampler)(void *context, const ShaderliftSamplerName *name, const ShaderliftSamplerSlot *slot);
  // What each callback is given as its first argument.
  void *context;
  // The addresses of the two heaps, or 0.
  MTLGPUAddress image_heap, sampler_heap;
} ShaderliftMetal;

static inline id<MTLBuffer> shaderlift_metal_buffer(ShaderliftSlice slice) {
  return (__bridge id<MTLBuffer>)(void *)(uintptr_t)slice.buffer;
}

static inline MTLSize shaderlift_metal_size(const uint32_t size[3]) { return MTLSizeMake(size[0], size[1], size[2]); }

// Fills one function's argument table. It returns false if `upload` has no memory.
static inline bool shaderlift_metal_bind(const ShaderliftMetal *metal, const ShaderliftBoundFunction *function,
                                         id<MTL4ArgumentTable> table) {
  const ShaderliftReflection *reflection = shaderlift_shader_reflection(function->shader);
  size_t storage = reflection->constant_count;
  size_t images = storage + reflection->storage_count;
  size_t samplers = images + reflection->image_count;
  size_t end = samplers + reflection->sampler_count;

  // The four tables lie back to back, with 8 bytes for each slot. One more entry gives an empty table an address too.
  ShaderliftSlice tables;
  uint64_t *entries = (uint64_t *)metal->upload(metal->context, 8 * (end + 1), &tables);
  if (!entries) return false;
  MTLResourceID *ids = (MTLResourceID *)entries;
  for (size_t slot = 0; slot < reflection->constant_count; slot++) entries[slot] = function->constants[slot].address;
  for (size_t slot = 0; slot < reflection->storage_count; slot++) entries[storage + slot] = function->storage[slot].address;
  for (size_t slot = 0; slot < reflection->image_count; slot++) {
    ids[images + slot] = metal->texture(metal->context, &function->images[slot], reflection->images[slot]);
  }
  for (size_t slot = 0; slot < reflection->sampler_count; slot++) {
    ids[samplers + slot] = metal->sampler(metal->context, &function->samplers[slot], reflection->samplers[slot]);
  }

  [table setAddress:function->root.address atIndex:SHADERLIFT_METAL_ROOT_BUFFER];
  [table setAddress:tables.address atIndex:SHADERLIFT_METAL_CONSTANT_TABLE];
  [table setAddress:tables.address + 8 * storage atIndex:SHADERLIFT_METAL_STORAGE_TABLE];
  [table setAddress:tables.address + 8 * images atIndex:SHADERLIFT_METAL_IMAGE_TABLE];
  [table setAddress:tables.address + 8 * samplers atIndex:SHADERLIFT_METAL_SAMPLER_TABLE];
  [table setAddress:metal->image_heap atIndex:SHADERLIFT_METAL_IMAGE_HEAP];
  [table setAddress:metal->sampler_heap atIndex:SHADERLIFT_METAL_SAMPLER_HEAP];
  return true;
}

// Orders a compute encoder's next commands behind its earlier ones, and behind those of all earlier encoders.
static inline void shaderlift_metal_barrier(id<MTL4ComputeCommandEncoder> encoder) {
  MTLStages own = MTLStageDispatch | MTLStageBlit;
  [encoder barrierAfterQueueStages:MTLStageAll beforeStages:own visibilityOptions:MTL4VisibilityOptionDevice];
  [encoder barrierAfterEncoderStages:own beforeEncoderStages:own visibilityOptions:MTL4VisibilityOptionDevice];
}

// Encodes what a ShaderliftEncoder's `transfers` is given.
static inline void shaderlift_metal_transfers(id<MTL4ComputeCommandEncoder> encoder,
                                              const ShaderliftBoundTransfer *transfers, size_t count) {
  shaderlift_metal_barrier(encoder);
  for (size_t index = 0; index < count; index++) {
    ShaderliftSlice from = transfers[index].from, to = transfers[index].to;
    if (from.size) {
      [encoder copyFromBuffer:shaderlift_metal_buffer(from)
                 sourceOffset:from.offset
                     toBuffer:shaderlift_metal_buffer(to)
            destinationOffset:to.offset
                         size:to.size];
    } else {
      [encoder fillBuffer:shaderlift_metal_buffer(to)
                    range:NSMakeRange(to.offset, to.size)
                    value:(uint8_t)transfers[index].word];
    }
  }
  shaderlift_metal_barrier(encoder);
  [encoder barrierAfterStages:MTLStageBlit beforeQueueStages:MTLStageAll visibilityOptions:MTL4VisibilityOptionDevice];
}

// Encodes a command that `is_dispatch`. Its pipeline must be set.
static inline bool shaderlift_metal_dispatch(const ShaderliftMetal *metal, const ShaderliftBoundCommand *command,
                                             id<MTL4ComputeCommandEncoder> encoder, id<MTL4ArgumentTable> table) {
  const ShaderliftLaunch *launch = shaderlift_shader_reflection(command->functions->shader)->launch;
  MTLSize threads = shaderlift_metal_size(launch->group_size);
  if (!shaderlift_metal_bind(metal, command->functions, table)) return false;
  if (command->waits) shaderlift_metal_barrier(encoder);
  [encoder setArgumentTable:table];
  [encoder setThreadgroupMemoryLength:(launch->shared_bytes + 15) / 16 * 16 atIndex:SHADERLIFT_METAL_SHARED_MEMORY];
  if (command->arguments.size) {
    [encoder dispatchThreadgroupsWithIndirectBuffer:command->arguments.address threadsPerThreadgroup:threads];
  } else {
    [encoder dispatchThreadgroups:shaderlift_metal_size(command->groups) threadsPerThreadgroup:threads];
  }
  return true;
}

// The stage of Metal's that a function of a draw runs in.
static inline MTLRenderStages shaderlift_metal_stage(const ShaderliftBoundCommand *command, size_t index) {
  uint32_t stage = shaderlift_shader_reflection(command->functions[index].shader)->stage;
  if (stage == SHADERLIFT_STAGE_FRAGMENT) return MTLRenderStageFragment;
  if (stage == SHADERLIFT_STAGE_TASK) return MTLRenderStageObject;
  return command->topology == SHADERLIFT_TOPOLOGY_MESHES ? MTLRenderStageMesh : MTLRenderStageVertex;
}

// It returns false for a topology that Metal lacks.
static inline bool shaderlift_metal_primitive(uint32_t topology, MTLPrimitiveType *type) {
  switch (topology) {
    case SHADERLIFT_TOPOLOGY_POINTS: *type = MTLPrimitiveTypePoint; return true;
    case SHADERLIFT_TOPOLOGY_LINES: *type = MTLPrimitiveTypeLine; return true;
    case SHADERLIFT_TOPOLOGY_LINE_STRIP: *type = MTLPrimitiveTypeLineStrip; return true;
    case SHADERLIFT_TOPOLOGY_TRIANGLES: *type = MTLPrimitiveTypeTriangle; return true;
    case SHADERLIFT_TOPOLOGY_TRIANGLE_STRIP: *type = MTLPrimitiveTypeTriangleStrip; return true;
    default: return false;
  }
}

static inline bool shaderlift_metal_draw_vertices(const ShaderliftBoundCommand *command,
                                                  id<MTL4RenderCommandEncoder> encoder) {
  MTLPrimitiveType type;
  if (!shaderlift_metal_primitive(command->topology, &type)) return false;
  MTLIndexType index_type = command->index_bytes == 2 ? MTLIndexTypeUInt16 : MTLIndexTypeUInt32;
  ShaderliftSlice indices = command->indices;
  if (command->arguments.size && command->index_bytes) {
    [encoder drawIndexedPrimitives:type
                         indexType:index_type
                       indexBuffer:indices.address
                 indexBufferLength:indices.size
                    indirectBuffer:command->arguments.address];
  } else if (command->arguments.size) {
    [encoder drawPrimitives:type indirectBuffer:command->arguments.address];
  } else if (command->index_bytes) {
    uint64_t skipped = (uint64_t)command->first_vertex * command->index_bytes;
    if (skipped >= indices.size) return false;
    [encoder drawIndexedPrimitives:type
                        indexCount:command->vertices
                         indexType:index_type
                       indexBuffer:indices.address + skipped
                 indexBufferLength:indices.size - skipped
                     instanceCount:command->instances
                        baseVertex:command->base_vertex
                      baseInstance:command->first_instance];
  } else {
    [encoder drawPrimitives:type
                vertexStart:command->first_vertex
                vertexCount:command->vertices
              instanceCount:command->instances
               baseInstance:command->first_instance];
  }
  return true;
}

// Encodes any other command, with an argument table for each of its functions, of which there are at most three. Its
// pipeline must be set. Attribute `n` of the command is the vertex buffer `SHADERLIFT_METAL_FIRST_HOST_BUFFER + n`.
static inline bool shaderlift_metal_draw(const ShaderliftMetal *metal, const ShaderliftBoundCommand *command,
                                         id<MTL4RenderCommandEncoder> encoder, id<MTL4ArgumentTable> const tables[3]) {
  MTLSize object_threads = MTLSizeMake(1, 1, 1), mesh_threads = MTLSizeMake(1, 1, 1);
  for (size_t index = 0; index < command->attribute_count; index++) {
    [tables[0] setAddress:command->attributes[index].slice.address atIndex:SHADERLIFT_METAL_FIRST_HOST_BUFFER + index];
  }
  for (size_t index = 0; index < command->function_count; index++) {
    const ShaderliftBoundFunction *function = &command->functions[index];
    const uint32_t *group_size = shaderlift_shader_reflection(function->shader)->launch->group_size;
    MTLRenderStages stage = shaderlift_metal_stage(command, index);
    if (stage == MTLRenderStageObject) object_threads = shaderlift_metal_size(group_size);
    if (stage == MTLRenderStageMesh) mesh_threads = shaderlift_metal_size(group_size);
    if (!shaderlift_metal_bind(metal, function, tables[index])) return false;
    [encoder setArgumentTable:tables[index] atStages:stage];
  }
  if (command->waits) {
    MTLStages first = MTLStageVertex | MTLStageObject | MTLStageMesh;
    [encoder barrierAfterQueueStages:MTLStageAll beforeStages:first visibilityOptions:MTL4VisibilityOptionDevice];
  }

  if (command->topology != SHADERLIFT_TOPOLOGY_MESHES) return shaderlift_metal_draw_vertices(command, encoder);
  if (command->arguments.size) {
    [encoder drawMeshThreadgroupsWithIndirectBuffer:command->arguments.address
                        threadsPerObjectThreadgroup:object_threads
                          threadsPerMeshThreadgroup:mesh_threads];
  } else {
    [encoder drawMeshThreadgroups:shaderlift_metal_size(command->groups)
        threadsPerObjectThreadgroup:object_threads
          threadsPerMeshThreadgroup:mesh_threads];
  }
  return true;
}

#endif
