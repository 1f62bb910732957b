from spack_repo.builtin.build_systems.makefile import MakefilePackage

from spack.package import *


class Omptel(MakefilePackage):
    """OpenTelemetry tracing for OpenMP offload and MPI programs."""

    # Spack builds this from a checkout, with `spack dev-build` or `spack develop`.
    version("main")

    variant("mpi", default=True, description="Trace MPI calls (Open MPI, or MPICH's ABI)")
    variant("cupti", default=False, description="Time kernels and copies on NVIDIA devices")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("go@1.26:", type="build")
    # Only their headers are used: omptel links neither.
    depends_on("mpi", when="+mpi", type="build")
    depends_on("cuda", when="+cupti", type="build")

    @property
    def build_targets(self):
        spec = self.spec
        parts = [part for part in ("mpi", "cupti") if spec.satisfies(f"+{part}")]
        settings = [f"OPTIONAL={' '.join(parts)}", f"BUILD={join_path(self.stage.path, 'build')}"]
        if "mpi" in parts:
            settings.append(f"MPICC={spec['mpi'].mpicc}")
        if "cupti" in parts:
            settings.append(f"CUDA_HOME={spec['cuda'].prefix}")
        return settings

    @property
    def install_targets(self):
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]
