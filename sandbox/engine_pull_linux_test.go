package sandbox

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
)

func TestEnginePullsAMissingImage(t *testing.T) {
	f := newEngineFixture(t)
	digest := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	layer := f.layer("/bin/sh")
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	_, err := zip.Write(layer)
	f.must(errors.Join(err, zip.Close()))
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{"Env":["TOP=%s"]},"rootfs":{"type":"layers","diff_ids":[%q]}}`,
		runtime.GOARCH, f.top, digest(layer))
	const kind = "application/vnd.docker.distribution.manifest.v2+json"
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.docker.container.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"application/vnd.docker.image.rootfs.diff.tar.gzip","size":%d,"digest":%q}]}`,
		kind, len(config), digest(config), packed.Len(), digest(packed.Bytes()))
	files := map[string][]byte{
		"/v2/": {}, "/v2/tiny/manifests/1": manifest, "/v2/tiny/manifests/" + digest(manifest): manifest,
		"/v2/tiny/blobs/" + digest(config): config, "/v2/tiny/blobs/" + digest(packed.Bytes()): packed.Bytes(),
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, ok := files[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", kind)
		_, _ = w.Write(data)
	}))
	defer registry.Close()
	name := registry.Listener.Addr().String() + "/tiny:1"
	t.Cleanup(func() { f.request("DELETE", "/images/"+name, nil) })

	f.refused(Spec{Backend: Docker, Image: name + "0"}, "lacks the image")
	var progress []string
	box := f.start(Spec{Backend: Docker, Image: name, Progress: func(line string) { progress = append(progress, line) }})
	if out, _ := f.succeed(box, "echo $TOP"); out != f.top+"\n" || box.Enforcement().ImageDigest != digest(manifest) {
		t.Errorf("%q under %+v", out, box.Enforcement())
	}
	if !strings.Contains(strings.Join(progress, "\n"), digest(manifest)) {
		t.Errorf("the engine's reports were not passed on: %q", progress)
	}
}
