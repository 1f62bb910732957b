package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// secretsVariable is how MPI_Comm_spawn's wrapper, in shim/mpi/children.c, hands down the settings
// that must not be on a command line. Its first word is the path in /proc of a file that holds them.
// Each further word is NAME=address, for an endpoint without its password and query.
const secretsVariable = "_OMPTEL_HANDED_DOWN"

// adoptSecrets gives a spawned rank the secret settings of the rank that spawned it. On another
// host they are out of reach, and those of the launcher's environment serve instead. The error
// says that the rank is left without a password.
func adoptSecrets() error {
	words := strings.Fields(os.Getenv(secretsVariable))
	if len(words) == 0 {
		return nil
	}
	errs := []error{os.Unsetenv(secretsVariable)}
	if secrets, found := readSecrets(words[0]); found {
		for setting := range strings.SplitSeq(secrets, "\x00") {
			if name, value, isSet := strings.Cut(setting, "="); isSet {
				errs = append(errs, os.Setenv(name, value))
			}
		}
		return errors.Join(errs...)
	}
	for _, setting := range words[1:] {
		name, public, _ := strings.Cut(setting, "=")
		if withoutSecrets(os.Getenv(name)) != public {
			errs = append(errs, os.Setenv(name, public), fmt.Errorf("this spawned rank has %s without its password or query, "+
				"which cannot be passed safely to another host; set that variable in the launcher's environment", name))
		}
	}
	return errors.Join(errs...)
}

// readSecrets checks the file's name first: on another host the path may be another process's file.
func readSecrets(path string) (string, bool) {
	if name, _ := os.Readlink(path); name != "/memfd:omptel-"+os.Getenv("OMPTEL_WORLD")+" (deleted)" {
		return "", false
	}
	secrets, err := os.ReadFile(path)
	return string(secrets), err == nil
}

func withoutSecrets(address string) string {
	scheme, server, hasScheme := strings.Cut(strings.TrimSpace(address), "://")
	if hasScheme {
		scheme += "://"
	} else {
		scheme, server = "", scheme
	}
	server, _, _ = strings.Cut(server[strings.LastIndex(server, "@")+1:], "?")
	return scheme + server
}
