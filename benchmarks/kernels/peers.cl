// The kernels of the .mu files, in OpenCL C. BLOCK and TILE are given when they are built.

kernel void vecadd(global const float *a, global const float *b, global float *out, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = a[i] + b[i];
}

kernel void reduce(global const float *x, global float *out, int n) {
    local float part[BLOCK];
    int t = get_local_id(0), i = get_global_id(0);
    part[t] = i < n ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = BLOCK / 2; step > 0; step /= 2) {
        if (t < step) part[t] += part[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) out[get_group_id(0)] = part[0];
}

kernel void sgemm(global const float *a, global const float *b, global float *out, int n) {
    local float sa[TILE][TILE], sb[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);
    float acc = 0.0f;
    for (int k0 = 0; k0 < n; k0 += TILE) {
        sa[ty][tx] = a[row * n + k0 + tx];
        sb[ty][tx] = b[(k0 + ty) * n + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) acc += sa[ty][k] * sb[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + col] = acc;
}

kernel void histogram(global const int *x, global int *out, int n) {
    int i = get_global_id(0);
    if (i < n) atomic_add(&out[x[i]], 1);
}
