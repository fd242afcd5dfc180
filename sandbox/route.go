package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cordon/cordon/policy"
)

// maxLinks is the kernel's own limit.
const maxLinks = 40

// route is where a path leads, and the links on the way.
type route struct {
	real  string
	links []string
	// left lists the folders that the path leaves by "..".
	left []string
	// err is the first failure. From there on, real is the path as written.
	err error
}

// follow resolves a path as the kernel would. A relative one starts at the working directory.
func follow(path string) route {
	r := route{real: "/"}
	if !filepath.IsAbs(path) {
		var dir string
		dir, r.err = syscall.Getwd()
		r.walk(dir)
	}
	r.walk(path)
	return r
}

func (r *route) walk(path string) {
	if filepath.IsAbs(path) {
		r.real = "/"
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == ".." {
			r.left = append(r.left, r.real)
		}
		if r.real = filepath.Join(r.real, name); r.err != nil {
			continue
		}
		switch target, err := os.Readlink(r.real); {
		case errors.Is(err, syscall.EINVAL): // present, and no link
		case err != nil:
			r.err = errors.Unwrap(err)
		case len(r.links) == maxLinks:
			r.err = syscall.ELOOP
		default:
			r.links, r.real = append(r.links, r.real), filepath.Dir(r.real)
			r.walk(target)
		}
	}
}

// innermost returns the longest of dirs that is or holds path, or "".
func innermost(path string, dirs ...[]string) (found string) {
	for _, dir := range slices.Concat(dirs...) {
		if policy.Within(path, dir) && len(dir) > len(found) {
			found = dir
		}
	}
	return found
}
