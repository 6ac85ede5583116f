// A sparse matrix times a vector in OpenCL, for only some of the rows: the kernel touches little of what is copied.
// cc spmv.c -o spmv -lOpenCL && socsweep profile --output spmv.csv -- ./spmv
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 16384, PER_ROW = 16, WANTED = 512 };

static const char* SOURCE =
    "kernel void spmv(global const int* wanted, global const int* starts, global const int* columns,\n"
    "                 global const float* values, global const float* x, global float* y) {\n"
    "    int row = wanted[get_global_id(0)], end = starts[row + 1];\n"
    "    float sum = 0;\n"
    "    for (int at = starts[row]; at < end; at++) sum += values[at] * x[columns[at]];\n"
    "    y[get_global_id(0)] = sum;\n"
    "}\n";

static cl_int wanted[WANTED], starts[ROWS + 1], columns[ROWS * PER_ROW];
static cl_float values[ROWS * PER_ROW], x[ROWS], y[WANTED];

static void check(cl_int status) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL failed with %d\n", status);
        exit(1);
    }
}

int main(void) {
    for (int at = 0; at < ROWS * PER_ROW; at++) {
        columns[at] = (at / PER_ROW + rand() % 256) % ROWS;
        values[at] = 1;
    }
    for (int row = 0; row < ROWS; row++) {
        starts[row + 1] = starts[row] + PER_ROW;
        x[row] = 2;
    }
    for (int at = 0; at < WANTED; at++) wanted[at] = rand() % ROWS;

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "spmv", NULL);

    void* arrays[] = {wanted, starts, columns, values, x, NULL};
    size_t sizes[] = {sizeof wanted, sizeof starts, sizeof columns, sizeof values, sizeof x, sizeof y}, count = WANTED;
    cl_mem buffer = NULL;
    for (cl_uint at = 0; at < 6; at++) {
        buffer = clCreateBuffer(context, arrays[at] ? CL_MEM_COPY_HOST_PTR : CL_MEM_WRITE_ONLY, sizes[at], arrays[at], NULL);
        check(clSetKernelArg(kernel, at, sizeof buffer, &buffer));
    }
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL));
    return y[WANTED - 1] == 2 * PER_ROW ? 0 : 1;
}
