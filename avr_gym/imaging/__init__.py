"""Images: scaling, filters, measures of similarity, drawing and PNG."""
