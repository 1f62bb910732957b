// Gives each device a host thread and a vector of its own. The thread queues its work with nowait,
// so the runtime's helper threads run the regions, and checks the result when they are done.
//
// No region starts until all are queued. LLVM's host plugin runs a kernel's teams on the helper
// thread itself, and libomp aborts if a thread queues a region for a helper that is in such a team.
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <vector>

namespace {

constexpr int length = 1 << 18;
constexpr int rounds = 5;

// Returns the event that starts the rounds.
omp_event_handle_t queue_rounds(int device, double *x) {
  const double amount = device + 1;
  omp_event_handle_t start{};
#pragma omp target enter data device(device) map(to : x[0 : length])
#pragma omp task detach(start) depend(out : x[0])
  {
  }
  for (int round = 0; round < rounds; round++) {
#pragma omp target teams distribute parallel for device(device) nowait depend(inout : x[0])
    for (int i = 0; i < length; i++) {
      x[i] += amount;
    }
  }
  return start;
}

bool has_right_result(int device, double *x) {
#pragma omp taskwait
#pragma omp target exit data device(device) map(from : x[0 : length])
  return std::all_of(x, x + length,
                     [=](double value) { return value == 1 + rounds * (device + 1); });
}

} // namespace

int main() {
  const int devices = omp_get_num_devices();
  if (devices == 0) {
    std::fputs("devices: the OpenMP runtime found no device\n", stderr);
    return 1;
  }

  std::vector<std::vector<double>> values(devices, std::vector<double>(length, 1));
  std::vector<omp_event_handle_t> starts(devices);
  std::atomic<int> queued{0};
  int wrong = 0;
#pragma omp parallel num_threads(devices) reduction(+ : wrong)
  {
#pragma omp for schedule(static) nowait
    for (int device = 0; device < devices; device++) {
      starts[device] = queue_rounds(device, values[device].data());
      if (++queued == devices) {
        std::for_each(starts.begin(), starts.end(), omp_fulfill_event);
      }
    }
#pragma omp for schedule(static) nowait
    for (int device = 0; device < devices; device++) {
      wrong += !has_right_result(device, values[device].data());
    }
  }
  std::printf("devices: %d of %d gave the right result\n", devices - wrong, devices);
  return wrong != 0;
}
