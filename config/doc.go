// Package config reads and validates the environment, once, into a plain struct. It is not a public API.
package config
