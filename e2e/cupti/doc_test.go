// Package cupti_test runs offload programs on the host plugin beside a double of the NVIDIA driver
// and libcupti, and with `make gpu-check` on a real GPU of either vendor. OMPTEL_TEST_CUPTI12 and OMPTEL_TEST_CUPTI13
// name the real headers, as scripts/conda-tools prints them.
package cupti_test
