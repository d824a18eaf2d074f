// A graph that is built node by node, not in the order in which it runs.
#include "show.h"

__global__ void times(int *cells, int factor) { cells[threadIdx.x] = cells[threadIdx.x] * factor + 1; }

void CUDART_CB host_function(void *cells) { print("host node", (int *)cells, 4); }

int main() {
  int *host, *device, factor = 10;
  cudaMallocHost(&host, 16);
  cudaMalloc(&device, 16);
  cudaGraph_t graph;
  cudaGraphNode_t fill, kernel, copy, call, nothing;
  cudaGraphCreate(&graph, 0);

  cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, host, device, 16, cudaMemcpyDeviceToHost);
  cudaMemsetParams what = {device, 0, 7, 4, 4, 1};
  cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &what);
  void *arguments[] = {&device, &factor};
  cudaKernelNodeParams launch = {(void *)times, 1, 3, 0, arguments, nullptr};
  cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &launch);
  cudaGraphAddEmptyNode(&nothing, graph, &copy, 1);
  cudaHostNodeParams function = {host_function, host};
  cudaGraphAddHostNode(&call, graph, &nothing, 1, &function);
  cudaGraphAddDependencies(graph, &kernel, &copy, nullptr, 1);
  size_t nodes;
  cudaGraphGetNodes(graph, nullptr, &nodes);
  printf("%zu nodes\n", nodes);

  cudaGraphExec_t runnable;
  SHOW(cudaGraphInstantiate(&runnable, graph));
  factor = 100;
  cudaGraphLaunch(runnable, 0);
  cudaDeviceSynchronize();
  SHOW(cudaGraphExecKernelNodeSetParams(runnable, kernel, &launch));
  cudaGraphLaunch(runnable, 0);
  cudaDeviceSynchronize();
  SHOW(cudaGraphExecDestroy(runnable));

  cudaGraphAddDependencies(graph, &call, &fill, nullptr, 1);
  SHOW(cudaGraphInstantiate(&runnable, graph));
}
