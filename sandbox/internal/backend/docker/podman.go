package docker

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
)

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
