package tools

import "github.com/cordon/cordon/policy"

var indexCatalog = map[string]tool{
	policy.VectorSearch: {
		about: "Search the project's index of documents, code and pages, and get the best passages with their source and lines. " +
			"It holds only what was added, as it was then. For an exact text in today's files, grep is better.",
		params: []param{
			{name: "query", kind: text, required: true, about: "A question in plain words, with any exact names."},
			{name: "limit", kind: integer, max: 100, about: "The most passages to return. Default: 8."},
		},
	},
	policy.IngestDocs: {
		about: "Add files, folders or web pages to the index that vector_search reads. It takes source code, Markdown, text and " +
			"HTML, and leaves out ignored and secret files. Adding again handles only what changed, and drops what is gone.",
		params: []param{{name: "paths", kind: texts, required: true,
			about: "Paths, relative to the workspace or absolute, or URLs that web_fetch would take."}},
	},
	policy.Embedding: {
		about: "Embed a text with the user's embedding model. With compare, get how close each of those texts is to it in meaning; " +
			"without, get the vector. It stores nothing.",
		params: []param{
			{name: "text", kind: text, required: true, about: "The text to embed."},
			{name: "compare", kind: texts, about: "Up to 100 texts to compare it with."},
		},
	},
}
