package main

import (
	"github.com/cordon/cordon/supervisor/app"
	"github.com/cordon/cordon/supervisor/model/anthropic"
	"github.com/cordon/cordon/supervisor/model/chat"
	"github.com/cordon/cordon/supervisor/model/gemini"
	"github.com/cordon/cordon/supervisor/model/responses"
)

var adapters = app.Adapters{Anthropic: anthropic.New, Gemini: gemini.New, Responses: responses.New, Chat: chat.New}
