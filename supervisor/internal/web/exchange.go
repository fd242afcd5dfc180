package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/sandbox/upstream"
)

// answer is a response that has been read to its end.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// exchange makes one request, and follows no redirect. The transport's dialer is used unless the user has a proxy for the host.
func exchange(transport *http.Transport, request *http.Request) (answer, error) {
	transport.DisableKeepAlives, transport.ForceAttemptHTTP2, transport.MaxResponseHeaderBytes = true, true, maxHeader
	request.Header.Set("User-Agent", userAgent)
	response, err := upstream.NewTransport(transport).RoundTrip(request)
	if err != nil {
		return answer{}, blame(request.Context(), err)
	}
	defer response.Body.Close()
	// The transport has asked for gzip, and takes this header away where it unpacks that.
	if coding := response.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return answer{}, fmt.Errorf("the answer is compressed with %.20q, which was not asked for", coding)
	}
	tooLarge := fmt.Errorf("the answer is larger than the limit of %d MiB", maxBody>>20)
	if response.ContentLength > maxBody {
		return answer{}, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return answer{}, fmt.Errorf("the answer broke off: %w", blame(request.Context(), err))
	}
	if len(body) > maxBody {
		return answer{}, tooLarge
	}
	return answer{response.StatusCode, response.Header, body}, nil
}

func bounded(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return clock.WithTimeout(ctx, limit, fmt.Errorf("it took longer than the limit of %s", limit))
}

// blame prefers the reason for which ctx ended to the error that came of it.
func blame(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
