// The functions that programs call. Nearly all only pass their arguments on.
#include <stdio.h>
#include <string.h>

#include "python.h"

using musart::Message;
using musart::Site;

#define FOR_C(R, name, parameters, names) \
  extern "C" R (name) parameters { return name(MUSAIR_UNWRAP names, Site("", 0, 0)); }
#define PASSED_ON(R, name, parameters, names)                                                   \
  R name(MUSAIR_UNWRAP parameters, Site site) { return R(Message(#name, site).add names.call()); } \
  FOR_C(R, name, parameters, names)

#define MUSAIR_CALL(...) PASSED_ON(musaError_t, __VA_ARGS__)
#define MUSAIR_COMPOSED(...) FOR_C(musaError_t, __VA_ARGS__)
#define MUSAIR_CALL_0(name)                                                       \
  musaError_t name(Site site) { return musaError_t(Message(#name, site).call()); } \
  extern "C" musaError_t name() { return name(Site("", 0, 0)); }
#include <musair/api.def>
#undef MUSAIR_CALL
#define MUSAIR_CALL(...) PASSED_ON(MUresult, __VA_ARGS__)
#include <musair/encoders.def>

namespace {

const char* describe(musaError_t error, bool by_name) {
  switch (error) {
#define MUSAIR_ERROR(name, code, text) case name: return by_name ? #name : text;
#include <musair/errors.def>
  }
  return "unrecognized error code";
}

musaError_t refuse(Site site) { return musaError_t(Message("refuse", site).call()); }

// Python writes the property's `size` bytes.
musaError_t get_property(const char* name, void* value, size_t size, int device) {
  return musaError_t(Message("property", name).add(value, size, device).call());
}

char* row_start(const musaPitchedPtr& array, musaPos at, size_t slice) {
  return (char*)array.ptr + ((at.z + slice) * array.ysize + at.y) * array.pitch + at.x;
}

template <class Copy> musaError_t by_slices(const musaMemcpy3DParms* p, Site site, Copy copy) {
  musaError_t error = p ? musaSuccess : refuse(site);
  for (size_t z = 0; !error && z < p->extent.depth; ++z)
    error = copy(row_start(p->dstPtr, p->dstPos, z), p->dstPtr.pitch, row_start(p->srcPtr, p->srcPos, z),
                 p->srcPtr.pitch, p->extent.width, p->extent.height, p->kind);
  return error;
}

}  // namespace

const char* musaGetErrorName(musaError_t error) { return describe(error, true); }
const char* musaGetErrorString(musaError_t error) { return describe(error, false); }

musaError_t musaRuntimeGetVersion(int* version, Site site) {
  return version ? (*version = MUSART_VERSION, musaSuccess) : refuse(site);
}
musaError_t musaDriverGetVersion(int* version, Site site) { return musaRuntimeGetVersion(version, site); }

musaError_t musaGetDeviceProperties(musaDeviceProp* properties, int device, Site site) {
  if (!properties) return refuse(site);
  memset(properties, 0, sizeof *properties);
#define GET(field) \
  if (musaError_t error = get_property(#field, &properties->field, sizeof properties->field, device)) return error;
#define MUSAIR_PROPERTY(type, field, attribute) GET(field)
  GET(name) GET(totalGlobalMem) GET(maxThreadsDim) GET(maxGridSize)
#include <musair/properties.def>
#undef MUSAIR_PROPERTY
  return musaSuccess;
}

musaError_t musaDeviceGetAttribute(int* value, musaDeviceAttr attribute, int device, Site site) {
  const char* name = nullptr;
  switch (attribute) {
    case musaDevAttrMaxBlockDimX: case musaDevAttrMaxBlockDimY: case musaDevAttrMaxBlockDimZ:
      name = "maxThreadsDim";
      break;
    case musaDevAttrMaxGridDimX: case musaDevAttrMaxGridDimY: case musaDevAttrMaxGridDimZ:
      name = "maxGridSize";
      break;
#define MUSAIR_PROPERTY(type, field, attribute) case musaDevAttr##attribute: name = #field; break;
#include <musair/properties.def>
  }
  return name && value ? get_property(name, value, sizeof *value, device) : refuse(site);
}

musaError_t musaMalloc3D(musaPitchedPtr* pointer, musaExtent extent, Site site) {
  if (!pointer) return refuse(site);
  *pointer = make_musaPitchedPtr(nullptr, 0, extent.width, extent.height);
  return musaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width, extent.height * extent.depth, site);
}

musaError_t musaMemset3D(musaPitchedPtr to, int byte, musaExtent extent, Site site) {
  musaError_t error = musaSuccess;
  for (size_t z = 0; !error && z < extent.depth; ++z)
    error = musaMemset2D(row_start(to, {}, z), to.pitch, byte, extent.width, extent.height, site);
  return error;
}

musaError_t musaMemcpy3D(const musaMemcpy3DParms* copy, Site site) {
  return by_slices(copy, site, [=](auto... plane) { return musaMemcpy2D(plane..., site); });
}

musaError_t musaMemcpy3DAsync(const musaMemcpy3DParms* copy, musaStream_t stream, Site site) {
  return by_slices(copy, site, [=](auto... plane) { return musaMemcpy2DAsync(plane..., stream, site); });
}
