package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox"
)

func verbatim(value string) (string, error) { return value, nil }

func anyCase[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(value string) (T, error) { return parse(strings.ToLower(value)) }
}

func parseModel(value string) (string, error) {
	file, scripted := strings.CutPrefix(value, "script:")
	if !scripted || !inHome(file) {
		return value, nil
	}
	file, err := absolute(file)
	return "script:" + file, err
}

func parseBackend(value string) (string, error) {
	switch {
	case value == "auto":
		return "", nil
	case slices.Contains(sandbox.Backends(), value):
		return value, nil
	}
	return "", fmt.Errorf("unknown sandbox %.80q; use %s or auto", value, strings.Join(sandbox.Backends(), ", "))
}

func parseCores(value string) (float64, error) {
	const least, most = 0.01, 1 << 16 // the kernel's shortest quota, and more than any machine has
	if n, err := strconv.ParseFloat(value, 64); err == nil && n >= least && n <= most {
		return n, nil
	}
	return 0, fmt.Errorf("%.80q is not a number of cores from %v to %v", value, least, most)
}

func count(least int64) func(string) (int, error) {
	return func(value string) (int, error) {
		n, err := strconv.ParseInt(value, 10, 32)
		if errors.Is(err, strconv.ErrRange) && n > 0 {
			return 0, fmt.Errorf("%.80s is too large; the most is %d", value, n)
		}
		if err != nil || n < least {
			return 0, fmt.Errorf("%.80q is not a whole number of %d or more", value, least)
		}
		return int(n), nil
	}
}

func parseSize(value string) (int64, error) {
	var bytes float64
	if m := regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(?:I?B)?|B)?$`).FindStringSubmatch(strings.ToUpper(value)); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64) // too many digits give infinity
		bytes = math.Ldexp(n, 10*strings.Index(" KMGT", m[2]))
	}
	if bytes < 1 || bytes > 1<<60 {
		return 0, fmt.Errorf("%.80q is not a size such as 4096, 512M or 1.5G, from 1 byte to 1048576T", value)
	}
	return int64(bytes), nil
}

func parseUnstorable(value string) (allow bool, err error) {
	if value != "refuse" && value != "allow" {
		return false, fmt.Errorf("%.80q is neither refuse nor allow", value)
	}
	return value == "allow", nil
}

func parseDuration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(value))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%.80q is not a positive duration with a unit, such as 90s or 10m", value)
	}
	return d, nil
}

func inHome(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }

// absolute also expands ~, which a shell leaves alone after "=".
func absolute(path string) (string, error) {
	if !inHome(path) {
		return filepath.Abs(path)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, path[1:]), err
}

// split leaves out empty values: an empty path would be the working directory.
func split(texts []string, separators string) (values []string) {
	for _, text := range texts {
		for value := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			if value = strings.TrimSpace(value); value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}
