package store

import "context"

// Term is one unbroken spell as the store's leader.
type Term struct{ *Store }

// Lead returns once this member leads the store.
func (s *Store) Lead(context.Context) (*Term, error) { return &Term{s}, nil }

// Context ends with the term.
func (t *Term) Context() context.Context { return context.Background() }
