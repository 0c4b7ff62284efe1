"""R's KNN engines, with R's arithmetic and order of ties."""
