package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
	"github.com/cordon/cordon/sandbox/clock"
)

// answerTime bounds a request that moves no data, so that a stuck engine cannot hold a run.
const answerTime = 30 * time.Second

// engine is a connection to the engine that DOCKER_HOST names.
type engine struct {
	api  *client.Client
	info system.Info
	// podman takes seccomp profiles and masks in a form of its own.
	podman   bool
	sweeping sync.WaitGroup
}

// connect negotiates the API version, and learns what the engine can enforce.
func connect(ctx context.Context) (*engine, error) {
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, fmt.Errorf("DOCKER_HOST or DOCKER_CERT_PATH: %w", err)
	}
	ctx, cancel := clock.WithTimeout(ctx, answerTime, context.DeadlineExceeded)
	defer cancel()
	e := &engine{api: api}
	version, err := api.ServerVersion(ctx)
	if err == nil {
		e.podman = slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return strings.Contains(c.Name, "Podman") })
		e.info, err = api.Info(ctx)
	}
	if err == nil && e.podman {
		err = e.askPodman(ctx)
	}
	if err != nil {
		err = fmt.Errorf("no container engine answers at %s (start one, or set DOCKER_HOST): %w", api.DaemonHost(), err)
	} else if e.info.OSType != "linux" {
		err = fmt.Errorf("the engine at %s runs %s containers, and Cordon needs Linux ones", api.DaemonHost(), e.info.OSType)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *engine) close() {
	e.sweeping.Wait()
	_ = e.api.Close()
}

func hasOption(info system.Info, name string) bool {
	return slices.ContainsFunc(info.SecurityOptions, func(option string) bool {
		return slices.Contains(strings.Split(option, ","), "name="+name)
	})
}

// sockets lists the real paths at which an engine may listen, to be masked in any mount that holds one.
func (e *engine) sockets() (paths []string) {
	for _, path := range []string{strings.TrimPrefix(e.api.DaemonHost(), "unix://"), "/var/run/docker.sock", "/run/podman/podman.sock"} {
		if real, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(paths, real) {
			paths = append(paths, real)
		}
	}
	return paths
}

// askPodman completes e.info. Older versions say that they are rootless only in a field that
// the client drops, and claim limits that they then ignore.
func (e *engine) askPodman(ctx context.Context) error {
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return e.api.Dialer()(ctx) },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://podman/info", nil)
	if err != nil {
		return err
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	var info struct{ Rootless bool }
	if err := json.NewDecoder(reply.Body).Decode(&info); err != nil || !info.Rootless {
		return err
	}
	e.info.SecurityOptions = append(e.info.SecurityOptions, "name=rootless")
	if e.info.CgroupVersion == "1" {
		e.info.MemoryLimit, e.info.CPUCfsQuota, e.info.PidsLimit = false, false, false
	}
	return nil
}
