package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join(repository, pattern))
		testkit.Must(t, err)
		if len(matches) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		paths = append(paths, matches...)
	}
	return paths
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(readFile(t, page), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	linked := map[string]bool{}
	for _, page := range glob(t, "*.md", "docs/*.md", "examples/*.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			target := page
			path, anchor, _ := strings.Cut(match[1], "#")
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
				linked[target] = true
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, path)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", page, match[1])
			}
		}
	}
	for _, file := range glob(t, "docs/*.md", "docs/images/*") {
		if !linked[file] {
			t.Errorf("no page links to %s", file)
		}
	}
}

func TestManualHasThePagesThatTheCodeNames(t *testing.T) {
	named := regexp.MustCompile(`docs/[\w-]+\.md`).FindAllString(productSource(t), -1)
	if len(named) == 0 {
		t.Fatal("the code names no page, so this test's pattern is out of date")
	}
	for _, page := range named {
		if _, err := os.Stat(filepath.Join(repository, page)); err != nil {
			t.Errorf("the code names %s, which does not exist", page)
		}
	}
}
