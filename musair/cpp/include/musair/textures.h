// Textures and surfaces, declared only so that a use is refused by name.
#pragma once

#define MUSAIR_NO_TEXTURES \
  __attribute__((unavailable("textures and surfaces are not supported; use a pointer")))

template <class T, int dimensions = 1, int mode = 0> struct MUSAIR_NO_TEXTURES texture {};
typedef unsigned long long musaTextureObject_t MUSAIR_NO_TEXTURES;
typedef unsigned long long musaSurfaceObject_t MUSAIR_NO_TEXTURES;
typedef struct MUarray_st* musaArray_t MUSAIR_NO_TEXTURES;
struct MUSAIR_NO_TEXTURES musaArray;
struct MUSAIR_NO_TEXTURES musaTextureDesc {};
struct MUSAIR_NO_TEXTURES musaResourceDesc {};
struct MUSAIR_NO_TEXTURES musaChannelFormatDesc {};
enum { musaReadModeElementType, musaReadModeNormalizedFloat };
enum { musaTextureType1D = 1, musaTextureType2D, musaTextureType3D };

namespace __musair {
// Takes any argument, but is a worse match than the parameter of a program's own function.
struct Anything {
  template <class... T> __host__ __device__ Anything(const T&...);
};
}  // namespace __musair
#define MUSAIR_OPTIONAL __musair::Anything = {}
#define MUSAIR_TEXTURE_FUNCTION(name)                                                        \
  template <class R = float>                                                                 \
  __host__ __device__ R name(__musair::Anything, MUSAIR_OPTIONAL, MUSAIR_OPTIONAL,           \
                             MUSAIR_OPTIONAL, MUSAIR_OPTIONAL) MUSAIR_NO_TEXTURES;
MUSAIR_TEXTURE_FUNCTION(tex1Dfetch) MUSAIR_TEXTURE_FUNCTION(tex1D) MUSAIR_TEXTURE_FUNCTION(tex2D)
MUSAIR_TEXTURE_FUNCTION(tex3D) MUSAIR_TEXTURE_FUNCTION(surf2Dread)
MUSAIR_TEXTURE_FUNCTION(surf2Dwrite) MUSAIR_TEXTURE_FUNCTION(musaBindTexture)
MUSAIR_TEXTURE_FUNCTION(musaCreateTextureObject) MUSAIR_TEXTURE_FUNCTION(musaMallocArray)
