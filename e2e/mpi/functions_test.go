package mpi_test

import (
	"debug/elf"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// local matches the functions that neither communicate nor wait. Any other must be wrapped.
var local = regexp.MustCompile(`^MPI_(` + strings.Join([]string{
	`(T|Type|Group|Info|Op|Status|Errhandler|Keyval|Attr|Abi|Aint|Add_error|Remove_error|Error|Grequest)_\w+`,
	`\w+_(f2c|c2f|toint|fromint|errhandler|keyval|attr)`,
	`(Comm|Win)_[gs]et_name|(Comm|Win|File|Session)_get_info|(Win|File)_get_group|Session_set_info`,
	`Comm_(compare|get_parent|group|rank|remote_group|remote_size|size|test_inter)`,
	`Cart_(coords|get|map|rank|shift)|Cartdim_get|Dims_create|Graph_(get|map)|Graphdims_get|Topo_test|(Dist_g|G)raph_neighbors(_count)?`,
	`Get_(address|count|elements|elements_x|hw_resource_info|library_version|processor_name|version)|Address`,
	`(Un)?[pP]ack(_external)?(_size)?|Reduce_local|Register_datarep|Test_cancelled|Alloc_mem|Free_mem`,
	`Initialized|Finalized|Is_thread_main|Query_thread|Open_port|Close_port`,
	`Buffer_attach|(Comm|Session)_attach_buffer|Session_get_(nth_pset|num_psets|pset_info)`,
	`Win_(attach|detach|shared_query)|File_get_(amode|atomicity|byte_offset|position|type_extent|view)`,
}, "|") + `)(_c)?$`)

// types gives what each member of the wrappers' arguments must be in mpi.h. COUNT is int or MPI_Count.
var types = map[string][]string{
	"comm": {"MPI_Comm", "MPI_Win"}, "new_comm": {"MPI_Comm*", "MPI_Win*"}, "old_comm": {"MPI_Comm*", "MPI_Win*"},
	"dest": {"int"}, "tag": {"int"}, "source": {"int"}, "source_tag": {"int"}, "total": {"int"}, "buffer": {"void*"},
	"count": {"COUNT"}, "counts": {"COUNT*"}, "type": {"MPI_Datatype"}, "types": {"MPI_Datatype*"},
	"address": {"void*"}, "reply": {"void*"}, "reply_count": {"COUNT"}, "reply_type": {"MPI_Datatype"},
	"one": {"MPI_Request*"}, "requests": {"MPI_Request*"}, "request": {"MPI_Request*"}, "message": {"MPI_Message*"},
	"flag": {"int*"}, "done": {"int*"}, "index": {"int*"}, "status": {"MPI_Status*"}, "info": {"MPI_Info"},
}

// declarations returns the parameter types of each function in an MPI's header.
func declarations(t *testing.T, mpi testkit.MPI) map[string][]string {
	t.Helper()
	build := mpi.Build(t, ring)
	source, err := filepath.Abs(ring)
	testkit.Must(t, err)
	header := testkit.Command(t, build.Compiler, "-E", "-P", source).Env(build.Env...).MustRun().Stdout
	all := map[string][]string{}
	for _, function := range regexp.MustCompile(`\bint\s+(MPI_\w+)\s*\(([^)]*)\)`).FindAllStringSubmatch(header, -1) {
		var parameters []string
		for parameter := range strings.SplitSeq(strings.ReplaceAll(function[2], "const ", ""), ",") {
			stars := strings.Count(parameter, "*") + strings.Count(parameter, "[")
			parameters = append(parameters, strings.Fields(strings.ReplaceAll(parameter, "*", " "))[0]+strings.Repeat("*", stars))
		}
		all[function[1]] = parameters
	}
	return all
}

// table returns each line of functions.def as its Fortran name, form, parts and parameters.
func table(t *testing.T) map[string][]string {
	t.Helper()
	text := testkit.Command(t, "cc", "-E", "-P", "-x", "c", "-DWRAP(Name,name,form,role,...)=MPI_##Name,name,form,__VA_ARGS__;",
		filepath.Join(testkit.Root(t), "shim/mpi/functions.def")).MustRun().Stdout
	lines := map[string][]string{}
	for line := range strings.SplitSeq(strings.TrimSuffix(strings.Join(strings.Fields(text), ""), ";"), ";") {
		fields := strings.Split(line, ",")
		lines[fields[0]] = fields[1:]
	}
	return lines
}

func exportsOf(t *testing.T, library string) map[string]bool {
	t.Helper()
	file, err := elf.Open(library)
	testkit.Must(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	testkit.Must(t, err)
	exports := map[string]bool{}
	for _, symbol := range symbols {
		exports[symbol.Name] = symbol.Section != elf.SHN_UNDEF
	}
	return exports
}

func checkParameters(t *testing.T, name string, line, declared []string) {
	t.Helper()
	form, parts, members := line[1], line[2], line[3:]
	if len(members) != len(declared) && name != "MPI_Pcontrol" { // which is variadic
		t.Errorf("%s takes %v, but the table has %v", name, declared, members)
		return
	}
	count := "int"
	if form == "LARGE" || parts == "PARTITIONS" {
		count = "MPI_Count"
	}
	for i, member := range members {
		fits := func(want string) bool { return strings.Replace(want, "COUNT", count, 1) == declared[i] }
		if member[0] != '_' && !slices.ContainsFunc(types[strings.TrimPrefix(member, "in_place_")], fits) {
			t.Errorf("%s: parameter %d is of type %s, but is read as %s", name, i+1, declared[i], member)
		}
	}
}

func TestEveryFunctionThatCommunicatesOrWaitsIsWrapped(t *testing.T) {
	t.Parallel()
	lines := table(t)
	under(t, slices.Concat(testkit.DebianMPIs, testkit.NewerMPIs), func(t *testing.T, mpi testkit.MPI) {
		declared, exports := declarations(t, mpi), exportsOf(t, libraryFor(t, mpi))
		if len(declared) < 300 {
			t.Fatalf("found only %d functions in mpi.h", len(declared))
		}
		for name, parameters := range declared {
			line, listed := lines[name]
			fortran := strings.ToLower(strings.TrimSuffix(name, "_c")) + "_"
			switch {
			case listed == local.MatchString(name):
				t.Errorf("%s must be either in functions.def or local", name)
			case !listed:
			case !exports[name] || !exports["P"+name] || !exports[fortran] || "mpi_"+line[0]+"_" != fortran:
				t.Errorf("%s lacks a wrapper", name)
			default:
				checkParameters(t, name, line, parameters)
			}
		}
	})
}
