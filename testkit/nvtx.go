package testkit

import (
	"os"
	"testing"
)

// NVTX returns the folder with the include/ and lib/ of the NVTX of CUDA "12" or "13", or ends the
// test as Missing does.
func NVTX(t testing.TB, cuda string) string {
	t.Helper()
	folder := os.Getenv("OMPTEL_TEST_NVTX" + cuda)
	if folder == "" {
		Missing(t, `OMPTEL_TEST_NVTX%s is not set; eval "$(scripts/conda-tools)" sets it`, cuda)
	}
	return folder
}
