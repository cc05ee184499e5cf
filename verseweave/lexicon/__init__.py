"""The named-entity lexicon: building, listing, editing, import and export."""
