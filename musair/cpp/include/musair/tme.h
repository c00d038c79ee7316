// Async barriers and TME copies.
#pragma once
#include "../musa.h"

MUSAIR_DEVICE void __musa_async_bar_record(int highest) { __musair_op<void>("tme.barrier_record", highest); }
MUSAIR_DEVICE void __musa_async_init_arrival(int id, int warps, int phase) {
  __musair_op<void>("tme.barrier_init", id, warps, phase);
}
MUSAIR_DEVICE unsigned __musa_async_arrive(int id) { return __musair_op<int>("tme.barrier_arrive", id); }
MUSAIR_DEVICE void __musa_async_wait(int id, int phase) { __musair_op<void>("tme.barrier_wait", id, phase); }
MUSAIR_DEVICE void __musa_async_add_trans(int id, int bytes) {
  __musair_op<void>("tme.barrier_add_trans", id, bytes);
}
MUSAIR_DEVICE void __musa_async_decrease_trans(int id, int bytes) {
  __musair_op<void>("tme.barrier_dec_trans", id, bytes);
}
MUSAIR_DEVICE void __musa_tme_store_commit() { __musair_op<void>("tme.store_commit"); }
MUSAIR_DEVICE void __musa_tme_store_read_wait() { __musair_op<void>("tme.store_wait"); }
MUSAIR_DEVICE void __musa_sqmma_wait() { __musair_op<void>("tce.wait"); }
MUSAIR_DEVICE void __musa_tce_commit_group() { __musair_op<void>("tce.commit"); }
MUSAIR_DEVICE void __musa_tce_wait_group(int pending) { __musair_op<void>("tce.wait_group", pending); }

namespace __musa {
enum { SG_NONE, SG_16B, SG_32B, SG_64B };
enum { SS_32B, SS_64B, SS_128B, SS_256B };
enum { SL_128B, SL_256B };
enum { SZ_NONE = 0, SZ_64B = 64, SZ_128B = 128, SZ_256B = 256 };

typedef int i2 __attribute__((ext_vector_type(2)));
typedef int i3 __attribute__((ext_vector_type(3)));
typedef int i4 __attribute__((ext_vector_type(4)));
typedef int i5 __attribute__((ext_vector_type(5)));

#define MUSAIR_TUPLE(name, Vector, parameters, ...)                 \
  struct name {                                                     \
    Vector __values;                                                \
    MUSAIR_BOTH name parameters : __values{__VA_ARGS__} {}          \
    MUSAIR_BOTH Vector get_param() const { return __values; }       \
  };
#define MUSAIR_TUPLES(name)                                                   \
  MUSAIR_TUPLE(name##2, i2, (int x, int y), x, y)                             \
  MUSAIR_TUPLE(name##3, i3, (int x, int y, int z), x, y, z)                   \
  MUSAIR_TUPLE(name##4, i4, (int x, int y, int z, int w), x, y, z, w)         \
  MUSAIR_TUPLE(name##5, i5, (int x, int y, int z, int w, int v), x, y, z, w, v)
MUSAIR_TUPLES(tme_block_dim_v)
MUSAIR_TUPLES(tme_block_pos_v)
MUSAIR_TUPLE(tme_conv_param, i3, (int padding, int stride, int dilation), padding, stride, dilation)

struct conv_param {
  MUdirectConvParamer __encoded;
  MUSAIR_BOTH conv_param(const MUdirectConvParamer& encoded) : __encoded(encoded) {}
  MUSAIR_BOTH const MUdirectConvParamer& get_conv_param() const { return __encoded; }
};

struct async_barrier {
  int __id;
  MUSAIR_DEVICE async_barrier(int id) : __id(id) {}
  MUSAIR_DEVICE void init_arrival(int warps, int phase = 0) const {
    __musa_async_init_arrival(__id, warps, phase);
  }
  MUSAIR_DEVICE unsigned arrive() const { return __musa_async_arrive(__id); }
  MUSAIR_DEVICE void wait(int phase) const { __musa_async_wait(__id, phase); }
  MUSAIR_DEVICE void add_trans(int bytes) const { __musa_async_add_trans(__id, bytes); }
  MUSAIR_DEVICE void dec_trans(int bytes) const { __musa_async_decrease_trans(__id, bytes); }
};
}  // namespace __musa

namespace __musair {
// A box or position of any rank.
struct Tuple {
  int rank, x, y, z, w, v;
  template <class T, class = decltype(int(T())), class = decltype(T() ? 0 : 0)>
  MUSAIR_DEVICE Tuple(T x) : Tuple(1, x, 0) {}
  MUSAIR_DEVICE Tuple(__musa::i2 t) : Tuple(2, t[0], t[1]) {}
  MUSAIR_DEVICE Tuple(__musa::i3 t) : Tuple(3, t[0], t[1], t[2]) {}
  MUSAIR_DEVICE Tuple(__musa::i4 t) : Tuple(4, t[0], t[1], t[2], t[3]) {}
  MUSAIR_DEVICE Tuple(__musa::i5 t) : Tuple(5, t[0], t[1], t[2], t[3], t[4]) {}
  MUSAIR_DEVICE Tuple(int rank, int x, int y, int z = 0, int w = 0, int v = 0)
      : rank(rank), x(x), y(y), z(z), w(w), v(v) {}
};
MUSAIR_DEVICE int granularity_bytes(int code) { return (8 << code) & ~8; }
}  // namespace __musair

#define MUSAIR_VALUES(t) t.rank, t.x, t.y, t.z, t.w, t.v
#define MUSAIR_SWIZZLE_CODES int granularity = SG_NONE, int stride = SS_256B, int line = SL_256B
#define MUSAIR_SWIZZLE_BYTES __musair::granularity_bytes(granularity), 32 << stride, 128 << line

namespace __musair {
MUSAIR_DEVICE void load_im2col(int barrier, void* tile, const void* descriptor, Tuple box, Tuple at,
                               int bytes, int tap, Tuple output, __musa::i3 conv, int granularity,
                               int stride, int line) {
  int words[] = {conv[0], conv[1], conv[2]};
  __musair_op<void>("tme.load_im2col", tile, descriptor, barrier, bytes, MUSAIR_SWIZZLE_BYTES, &words,
                    MUSAIR_VALUES(box), MUSAIR_VALUES(at), MUSAIR_VALUES(output), tap & 255,
                    tap >> 8 & 255, tap >> 16 & 255);
}
}  // namespace __musair

#define MUSAIR_IM2COL(rank)                                                                       \
  MUSAIR_DEVICE void __musa_tme_ld_im2col_##rank##d(                                              \
      int barrier, void* tile, const void* descriptor, __musa::i2 box, __musa::i##rank at,        \
      int tap, __musair::Tuple output, __musa::i3 conv, int granularity, int stride, int line,    \
      int = 0) {                                                                                  \
    __musair::load_im2col(barrier, tile, descriptor, box, at, 0, tap, output, conv, granularity,  \
                          stride, line);                                                          \
  }
MUSAIR_IM2COL(3) MUSAIR_IM2COL(4) MUSAIR_IM2COL(5)

namespace __musa {
MUSAIR_DEVICE void memcpy_async(const async_barrier& barrier, void* tile, const void* descriptor,
                                __musair::Tuple box, __musair::Tuple at, int bytes,
                                MUSAIR_SWIZZLE_CODES, int prefetch = SZ_NONE) {
  __musair_op<void>("tme.load", tile, descriptor, barrier.__id, bytes, MUSAIR_SWIZZLE_BYTES, prefetch,
                    MUSAIR_VALUES(box), MUSAIR_VALUES(at));
}
// A template, since an integer would convert to the vector.
template <class Conv, class = decltype(Conv()[0])>
MUSAIR_DEVICE void memcpy_async(const async_barrier& barrier, void* tile, const void* descriptor,
                                __musair::Tuple box, __musair::Tuple at, int bytes, int tap,
                                __musair::Tuple output, Conv conv) {
  __musair::load_im2col(barrier.__id, tile, descriptor, box, at, bytes, tap, output, conv, SG_NONE,
                        SS_256B, SL_256B);
}
MUSAIR_DEVICE void memcpy(const void* tile, const void* descriptor, __musair::Tuple box,
                          __musair::Tuple at, MUSAIR_SWIZZLE_CODES) {
  __musair_op<void>("tme.store", tile, descriptor, MUSAIR_SWIZZLE_BYTES, MUSAIR_VALUES(box),
                    MUSAIR_VALUES(at));
}
MUSAIR_DEVICE void memcpy_async_blk(void* buffer, const void* source, int bytes,
                                    const async_barrier& barrier, MUSAIR_SWIZZLE_CODES,
                                    int prefetch = SZ_NONE) {
  __musair_op<void>("tme.load_bulk", buffer, source, bytes, barrier.__id, MUSAIR_SWIZZLE_BYTES, prefetch);
}
MUSAIR_DEVICE void memcpy_blk(const void* buffer, void* destination, int bytes, MUSAIR_SWIZZLE_CODES) {
  __musair_op<void>("tme.store_bulk", buffer, destination, bytes, MUSAIR_SWIZZLE_BYTES);
}
MUSAIR_DEVICE void memcpy_idf_l2() { __musair_op<void>("tme.flush_l2"); }
}  // namespace __musa
