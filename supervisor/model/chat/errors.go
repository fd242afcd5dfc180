package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/openai/openai-go/v3/packages/ssestream"
)

// maxCauseRunes keeps a proxy's error page from filling the terminal.
const maxCauseRunes = 400

// explain turns a failed request into a cause and a next step. It does not wrap
// err, whose text may hold the key.
func (c *client) explain(err error, res *http.Response) error {
	cause, hint := c.diagnose(err, res)
	text := fmt.Sprintf("%s:%s at %s: %s", c.provider, c.model, c.address(), c.clean(cause))
	if hint != "" {
		text += "\nhint: " + hint
	}
	return errors.New(text)
}

func (c *client) diagnose(err error, res *http.Response) (cause, hint string) {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err.Error(), c.connectHint()
	}
	if e, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return "the server failed during the reply: " + serverMessage(e.Event.Data), "try again"
	}
	switch {
	case res == nil:
		return err.Error(), ""
	case res.StatusCode >= http.StatusBadRequest:
		body, _ := io.ReadAll(res.Body) // the SDK has put it in memory
		return strings.TrimSuffix(res.Status+": "+serverMessage(body), ": "), c.statusHint(res.StatusCode, strings.ToLower(string(body)))
	case errors.Is(err, errUnfinished) && !strings.Contains(res.Header.Get("Content-Type"), "event-stream"):
		return fmt.Sprintf("%v: its type is %q, not text/event-stream", err, res.Header.Get("Content-Type")), c.urlHint()
	}
	return "reading the reply: " + err.Error(), "try again, and see the server's log if it is your own"
}

func (c *client) statusHint(status int, body string) string {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		if c.keyVar == "" {
			return "ollama: sends no key; for a server that needs one, use openai: with OPENAI_BASE_URL and OPENAI_API_KEY"
		}
		return "check that " + c.keyVar + " holds a valid key that may use this model"
	case status == http.StatusPaymentRequired || strings.Contains(body, "insufficient_quota"):
		return "the account is out of credit; add some, or choose another model"
	case status == http.StatusTooManyRequests:
		return "wait and try again, or lower --max-parallel"
	case strings.Contains(body, "context") && (strings.Contains(body, "length") || strings.Contains(body, "size")):
		return "the conversation no longer fits; split the task, or use a model or server with a larger context"
	case strings.Contains(body, "support tool"):
		return "choose a model that supports tool calls"
	case status == http.StatusNotFound && !strings.Contains(body, "model"):
		return c.urlHint()
	case status == http.StatusNotFound && c.provider == "ollama":
		return "run: ollama pull " + c.model
	case status < http.StatusInternalServerError:
		return "check the model's name, and that it supports Chat Completions with tools"
	}
	return "the server failed; try again later"
}

func (c *client) connectHint() string {
	switch {
	case c.provider == "ollama":
		return "start the server with `ollama serve`, or point OLLAMA_HOST at it"
	case c.urlVar != "" && c.url.String() != openAIURL:
		return "check that the server is running and that " + c.urlVar + " points at it"
	}
	return "check the network, and HTTPS_PROXY if you use a proxy"
}

func (c *client) urlHint() string {
	if c.urlVar == "" {
		return "check the model's name"
	}
	return "check that " + c.urlVar + " is the base of a Chat Completions API; it usually ends in /v1"
}

// serverMessage finds the message in {"error":{"message":M}} or {"error":M}.
// Any other body is its own message.
func serverMessage(body []byte) string {
	var nested struct{ Error struct{ Message string } }
	var flat struct{ Error string }
	_ = json.Unmarshal(body, &nested)
	_ = json.Unmarshal(body, &flat)
	return cmp.Or(nested.Error.Message, flat.Error, string(body))
}

// clean makes a server's words one short, printable line without the key.
// Masking comes first, or the cut could leave half a key behind.
func (c *client) clean(s string) string {
	if c.key != "" {
		s = strings.ReplaceAll(s, c.key, "["+c.keyVar+"]")
	}
	words := strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", maxCauseRunes, strings.Join(words, " "))
}
