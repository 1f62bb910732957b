// Has 256 threads take every ring. One more then works without a ring, and again once they have
// gone.
#include "region.h"

#include <omp.h>
#include <pthread.h>

enum { HOLDERS = 255 }; // and the main thread

static pthread_barrier_t all_hold;
static pthread_t holders[HOLDERS];

static void *hold(void *unused) {
  regions(1);
  pthread_barrier_wait(&all_hold);
  pthread_barrier_wait(&all_hold);
  return unused;
}

static void *come_late(void *given) {
  regions(3);
  omp_target_free(given, 0);
  void *kept = omp_target_alloc(2000, 0);
  pthread_barrier_wait(&all_hold);
  for (int i = 0; i < HOLDERS; i++) {
    pthread_join(holders[i], NULL);
  }
  regions(5);
  omp_target_free(kept, 0);
  return NULL;
}

int main(void) {
  regions(1);
  pthread_barrier_init(&all_hold, NULL, HOLDERS + 1);
  for (int i = 0; i < HOLDERS; i++) {
    pthread_create(&holders[i], NULL, hold, NULL);
  }
  pthread_barrier_wait(&all_hold);
  pthread_t late;
  pthread_create(&late, NULL, come_late, omp_target_alloc(1000, 0));
  pthread_join(late, NULL);
}
