// The functions that programs call. Nearly all only pass their arguments on.
#include <stdio.h>
#include <string.h>

#include "python.h"

using musart::Message;
using musart::Site;

#define NOWHERE Site("", 0, 0, "")
#define PASSED_ON(R, function, message, parameters, names) \
  R function(MUSAIR_UNWRAP parameters, Site site) { return R(Message(message, site).add names.call()); }
#define FOR_C(R, name, function, parameters, names) \
  extern "C" R(name) parameters { return function(MUSAIR_UNWRAP names, NOWHERE); }

#define MUSAIR_OVERLOAD(name, ...) PASSED_ON(musaError_t, name##_at, __VA_ARGS__)
#define MUSAIR_COMPOSED(name, ...) FOR_C(musaError_t, name, name##_at, __VA_ARGS__)
#define MUSAIR_CALL(name, ...) MUSAIR_OVERLOAD(name, #name, __VA_ARGS__) MUSAIR_COMPOSED(name, __VA_ARGS__)
#define MUSAIR_CALL_0(name)                                                             \
  musaError_t name##_at(Site site) { return musaError_t(Message(#name, site).call()); } \
  extern "C" musaError_t(name)() { return name##_at(NOWHERE); }
#include <musair/api.inc>
#undef MUSAIR_CALL
#define MUSAIR_CALL(name, ...) PASSED_ON(MUresult, name, #name, __VA_ARGS__) FOR_C(MUresult, name, name, __VA_ARGS__)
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
  GET(name) GET(uuid) GET(totalGlobalMem) GET(maxThreadsDim) GET(maxGridSize)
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
