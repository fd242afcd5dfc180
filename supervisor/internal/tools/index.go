package tools

var indexCatalog = map[string]tool{}
