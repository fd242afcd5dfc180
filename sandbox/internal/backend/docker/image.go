package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/cordon/cordon/sandbox/clock"
)

// rootImage is a root file system that the engine has.
type rootImage struct {
	Name, ID string
	// Digest is the registry's for a pulled image, and otherwise ID.
	Digest string
	Env    []string
}

// fetching lets one of several parallel runs fetch an image for all.
var fetching = make(chan struct{}, 1)

// pulled returns the named image, which it pulls if the engine lacks it.
func (e *engine) pulled(ctx context.Context, name string, progress func(string)) (rootImage, error) {
	if progress == nil {
		progress = func(string) {}
	}
	return e.image(ctx, name, func() (io.ReadCloser, error) {
		progress("pulling " + name)
		return e.api.ImagePull(ctx, name, image.PullOptions{})
	}, progress)
}

// skeleton returns an image that holds only symbolic links, given by path. Its tag is their hash.
func (e *engine) skeleton(ctx context.Context, links map[string]string) (rootImage, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o755})
	for _, path := range slices.Sorted(maps.Keys(links)) {
		err = errors.Join(err, w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: path[1:], Linkname: links[path], Mode: 0o777}))
	}
	if err = errors.Join(err, w.Close()); err != nil {
		return rootImage{}, err
	}
	name := fmt.Sprintf("localhost/cordon-skeleton:%.6x", sha256.Sum256(archive.Bytes()))
	return e.image(ctx, name, func() (io.ReadCloser, error) {
		return e.api.ImageImport(ctx, image.ImportSource{Source: &archive, SourceName: "-"}, name, image.ImportOptions{})
	}, func(string) {})
}

func (e *engine) image(ctx context.Context, name string, fetch func() (io.ReadCloser, error), progress func(string)) (rootImage, error) {
	found, err := e.inspect(ctx, name)
	if !errdefs.IsNotFound(err) {
		return found, err
	}
	select {
	case fetching <- struct{}{}:
		defer func() { <-fetching }()
	case <-ctx.Done():
		return rootImage{}, ctx.Err()
	}
	if found, err = e.inspect(ctx, name); !errdefs.IsNotFound(err) {
		return found, err
	}
	reports, err := fetch()
	if err == nil {
		defer reports.Close()
		err = relay(reports, progress)
	}
	if err != nil {
		return rootImage{}, fmt.Errorf("the engine lacks the image %q and cannot get it (pull it yourself if it needs a login): %w", name, err)
	}
	return e.inspect(ctx, name)
}

func (e *engine) inspect(ctx context.Context, name string) (rootImage, error) {
	ctx, cancel := clock.WithTimeout(ctx, answerTime, context.DeadlineExceeded)
	defer cancel()
	found, err := e.api.ImageInspect(ctx, name)
	if err != nil {
		return rootImage{}, fmt.Errorf("image %q: %w", name, err)
	}
	img := rootImage{Name: name, ID: found.ID, Digest: found.ID}
	if len(found.RepoDigests) > 0 {
		_, img.Digest, _ = strings.Cut(found.RepoDigests[0], "@")
	}
	if found.Config != nil {
		img.Env = found.Config.Env
	}
	return img, nil
}

// relay passes on each step of a pull, and byte counts once a second. A failure arrives as a report too.
func relay(reports io.Reader, progress func(string)) error {
	var last time.Time
	for decoder := json.NewDecoder(reports); ; {
		var r struct {
			ID, Status, Error string
			ProgressDetail    struct{ Current, Total int64 }
		}
		switch err := decoder.Decode(&r); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case r.Error != "":
			return errors.New(r.Error)
		}
		line := strings.TrimPrefix(r.ID+": "+r.Status, ": ")
		if done := r.ProgressDetail; done.Current == 0 {
			progress(line)
		} else if time.Since(last) >= time.Second {
			last = time.Now()
			progress(fmt.Sprintf("%s %d%%", line, 100*done.Current/max(done.Total, done.Current)))
		}
	}
}
