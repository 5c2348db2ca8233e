// Stands in for the little of Metal 4 that shaderlift_metal.h names, so that the header's own code is type-checked.
// It was written from Apple's reference pages. Only scripts/check-on-mac shows whether Apple's header agrees.

#include <stdint.h>

typedef unsigned long NSUInteger;
typedef long NSInteger;
typedef struct { NSUInteger location, length; } NSRange;
typedef struct { NSUInteger width, height, depth; } MTLSize;
typedef struct { uint64_t _impl; } MTLResourceID;
typedef uint64_t MTLGPUAddress;
NSRange NSMakeRange(NSUInteger location, NSUInteger length);
MTLSize MTLSizeMake(NSUInteger width, NSUInteger height, NSUInteger depth);

typedef NSUInteger MTLStages, MTLRenderStages;
enum { MTLStageVertex, MTLStageObject, MTLStageMesh, MTLStageDispatch, MTLStageBlit, MTLStageAll };
enum { MTLRenderStageVertex, MTLRenderStageFragment, MTLRenderStageObject, MTLRenderStageMesh };
typedef enum { MTL4VisibilityOptionDevice } MTL4VisibilityOptions;
typedef enum { MTLIndexTypeUInt16, MTLIndexTypeUInt32 } MTLIndexType;
typedef enum {
  MTLPrimitiveTypePoint, MTLPrimitiveTypeLine, MTLPrimitiveTypeLineStrip, MTLPrimitiveTypeTriangle, MTLPrimitiveTypeTriangleStrip
} MTLPrimitiveType;

@protocol MTLBuffer
@end

@protocol MTL4ArgumentTable
- (void)setAddress:(MTLGPUAddress)address atIndex:(NSUInteger)index;
@end

@protocol MTL4CommandEncoder
- (void)barrierAfterQueueStages:(MTLStages)a beforeStages:(MTLStages)b visibilityOptions:(MTL4VisibilityOptions)c;
- (void)barrierAfterStages:(MTLStages)a beforeQueueStages:(MTLStages)b visibilityOptions:(MTL4VisibilityOptions)c;
- (void)barrierAfterEncoderStages:(MTLStages)a beforeEncoderStages:(MTLStages)b visibilityOptions:(MTL4VisibilityOptions)c;
@end

@protocol MTL4ComputeCommandEncoder <MTL4CommandEncoder>
- (void)setArgumentTable:(id<MTL4ArgumentTable>)table;
- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)dispatchThreadgroups:(MTLSize)groups threadsPerThreadgroup:(MTLSize)threads;
- (void)dispatchThreadgroupsWithIndirectBuffer:(MTLGPUAddress)address threadsPerThreadgroup:(MTLSize)threads;
- (void)fillBuffer:(id<MTLBuffer>)buffer range:(NSRange)range value:(uint8_t)value;
- (void)copyFromBuffer:(id<MTLBuffer>)a sourceOffset:(NSUInteger)b toBuffer:(id<MTLBuffer>)c
     destinationOffset:(NSUInteger)d size:(NSUInteger)e;
@end

@protocol MTL4RenderCommandEncoder <MTL4CommandEncoder>
- (void)setArgumentTable:(id<MTL4ArgumentTable>)table atStages:(MTLRenderStages)stages;
- (void)drawPrimitives:(MTLPrimitiveType)type indirectBuffer:(MTLGPUAddress)address;
- (void)drawPrimitives:(MTLPrimitiveType)a vertexStart:(NSUInteger)b vertexCount:(NSUInteger)c
         instanceCount:(NSUInteger)d baseInstance:(NSUInteger)e;
- (void)drawIndexedPrimitives:(MTLPrimitiveType)a indexType:(MTLIndexType)b indexBuffer:(MTLGPUAddress)c
            indexBufferLength:(NSUInteger)d indirectBuffer:(MTLGPUAddress)e;
- (void)drawIndexedPrimitives:(MTLPrimitiveType)a indexCount:(NSUInteger)b indexType:(MTLIndexType)c
                  indexBuffer:(MTLGPUAddress)d indexBufferLength:(NSUInteger)e instanceCount:(NSUInteger)f
                   baseVertex:(NSInteger)g baseInstance:(NSUInteger)h;
- (void)drawMeshThreadgroups:(MTLSize)a threadsPerObjectThreadgroup:(MTLSize)b threadsPerMeshThreadgroup:(MTLSize)c;
- (void)drawMeshThreadgroupsWithIndirectBuffer:(MTLGPUAddress)a threadsPerObjectThreadgroup:(MTLSize)b
                     threadsPerMeshThreadgroup:(MTLSize)c;
@end
