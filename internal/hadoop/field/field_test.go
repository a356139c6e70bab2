package field

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func TestNestedMessagesOfEverySizeOfLength(t *testing.T) {
	wrap := func(n protowire.Number, b []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, n, protowire.BytesType), b)
	}
	var texts []string
	for _, limit := range []int{1 << 7, 1 << 14, 1 << 21} {
		for size := limit - 10; size <= limit; size++ {
			texts = append(texts, strings.Repeat("0123456", size/7+1)[:size])
		}
	}
	messages := Messages(texts, func(w *Writer, text *string) {
		w.Nested(1, func() {
			if inner := w.Nested(2, func() { w.Text(3, *text) }); !bytes.Equal(inner, wrap(3, []byte(*text))) {
				t.Errorf("a text of %d bytes was returned wrong", len(*text))
			}
		})
	})
	for i, text := range texts {
		if !bytes.Equal(messages[i], wrap(1, wrap(2, wrap(3, []byte(text))))) {
			t.Errorf("a text of %d bytes was written wrong", len(text))
		}
	}
}
