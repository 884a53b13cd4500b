//! Fetches a list page by page. [`Reading`] says which page to ask for, and whether the list is whole.

mod link;
mod reading;
mod repeats;
mod signs;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_signs;

use stratigraph_model::{Error, Result};

pub use self::reading::{Expectation, Listing};
use self::reading::{Next, Reading};
pub use self::repeats::Keys;
use super::request::{Reply, Request};
use super::settings::Place;
use super::{Api, Call, Meter};

impl Api {
    /// Whatever goes wrong, this gives the items that came.
    pub(crate) async fn list(&self, call: &Call, expectation: Expectation<'_>, meter: &dyn Meter) -> Listing {
        let mut reading = Reading::new(&self.paging, self.items.as_ref(), expectation);
        let first = match self.first_request(call, &reading) {
            Ok(first) => first,
            Err(error) => return reading.finish(Some(error)),
        };
        match self.read_pages(&first, &mut reading, meter).await {
            Ok(()) => {
                let Listing { items, doubt } = reading.finish(None);
                Listing { items, doubt: doubt.map(|doubt| self.client.fault(&first, doubt)) }
            }
            Err(error) => reading.finish(Some(error)),
        }
    }

    async fn read_pages(&self, first: &Request, reading: &mut Reading<'_>, meter: &dyn Meter) -> Result<()> {
        let mut request = first.clone();
        for page in 0.. {
            let reply = self.fetch(&request, page, meter, |status| reading.ends_with(status)).await?;
            if !reply.status.is_success() {
                break;
            }
            let next =
                reading.take(&reply).and_then(|next| next.map(|it| self.request_for(it, first, &reply)).transpose());
            match next.map_err(|error| self.client.fault(&request, error))? {
                Some(next) => request = next,
                None => break,
            }
        }
        Ok(())
    }

    fn first_request(&self, call: &Call, reading: &Reading) -> Result<Request> {
        let mut request = self.client.request(call)?;
        let place = self.place_of_parameters(&request);
        if let Some(size) = self.paging.size {
            request = request.with(place, self.paging.size_param.as_deref().unwrap_or("limit"), size.get().into())?;
        }
        match reading.position() {
            Some(Next::Parameter { name, value }) => request.with(place, &name, value),
            _ => Ok(request),
        }
    }

    fn request_for(&self, next: Next, first: &Request, reply: &Reply) -> Result<Request> {
        match next {
            Next::Parameter { name, value } => first.clone().with(self.place_of_parameters(first), &name, value),
            Next::Url(link) => {
                let url = reply.url.join(&link).map_err(|_| Error::invalid("the link to the next page is no URL"))?;
                Ok(Request { url: self.client.behind_proxy(url), body: first.body.clone() })
            }
        }
    }

    fn place_of_parameters(&self, request: &Request) -> Place {
        self.paging.place.unwrap_or(if request.body.is_some() { Place::Body } else { Place::Query })
    }
}
