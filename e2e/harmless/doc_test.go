// Package harmless_test runs programs that work alone and that a tool easily breaks: those with a
// sanitizer, a small stack or a secret in their settings.
package harmless_test
