package docker

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"github.com/cordon/cordon/sandbox/clock"
)

// Every container has these labels.
const (
	// nameLabel repeats the container's name. A container that only inherited our labels from an image has another.
	nameLabel = "cordon.container"
	// placeLabel stands for where pidLabel has a meaning.
	placeLabel = "cordon.place"
	pidLabel   = "cordon.pid"
)

// abandonTime is how long a container from another place may stand still before it counts as left over.
const abandonTime = 24 * time.Hour

// place differs between machines, boots and process namespaces. macOS has only the first.
var place = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(name+bootID()+namespace)))
})

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

// create is not cut short by ctx, since the engine would make the container all the same.
func (e *engine) create(ctx context.Context, config *api.Config, host *api.HostConfig) (id string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	ctx, cancel := clock.WithTimeout(context.WithoutCancel(ctx), 2*answerTime, context.DeadlineExceeded)
	defer cancel()
	name := "cordon-" + strings.ToLower(rand.Text()[:16])
	config.Labels = map[string]string{nameLabel: name, placeLabel: place(), pidLabel: strconv.Itoa(os.Getpid())}
	made, err := e.api.ContainerCreate(ctx, config, host, nil, nil, name)
	return made.ID, err
}

// remove returns once the container is gone, whoever removed it.
func (e *engine) remove(id string) error {
	ctx, cancel := clock.WithTimeout(context.Background(), answerTime, context.DeadlineExceeded)
	defer cancel()
	for {
		err := e.api.ContainerRemove(ctx, id, api.RemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case err == nil, errdefs.IsNotFound(err):
			return nil
		case client.IsErrConnectionFailed(err):
			return fmt.Errorf("the container engine at %s no longer answers", e.api.DaemonHost())
		case !errdefs.IsConflict(err):
			return fmt.Errorf("remove the container %.12s: %w", id, err)
		}
		time.Sleep(10 * time.Millisecond) // the engine is removing it
	}
}

// sweep removes the containers of dead Cordon processes.
func (e *engine) sweep(ctx context.Context) error {
	ctx, cancel := clock.WithTimeout(ctx, answerTime, context.DeadlineExceeded)
	defer cancel()
	all, err := e.api.ContainerList(ctx, api.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", nameLabel))})
	for _, c := range all {
		if leftOver(c) {
			err = errors.Join(err, e.remove(c.ID))
		}
	}
	return err
}

func leftOver(c api.Summary) bool {
	pid, err := strconv.Atoi(c.Labels[pidLabel])
	switch {
	case err != nil, pid <= 0, !slices.Contains(c.Names, "/"+c.Labels[nameLabel]):
		return false
	case c.Labels[placeLabel] == place():
		return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
	}
	still := c.State == api.StateCreated || c.State == api.StateExited || c.State == api.StateDead
	return still && time.Since(time.Unix(c.Created, 0)) > abandonTime
}
